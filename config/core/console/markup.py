"""Small pieces of HTML for the columns of lists."""

from typing import Literal

from django.utils.html import format_html
from django.utils.safestring import SafeString

Tone = Literal["plain", "good", "warn", "bad"]


def badge(text: object, tone: Tone = "plain") -> SafeString:
    return format_html('<span class="cs-badge cs-{}">{}</span>', tone, text)


def row_button(text: object, action: str) -> SafeString:
    """It posts the list's own form, which carries the CSRF token."""
    return format_html(
        '<button class="cs-button cs-small" formaction="{}">{}</button>', action, text
    )
