"""Small pieces of HTML for the columns of lists."""

from typing import Literal

from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

Tone = Literal["plain", "good", "warn", "bad"]


JOB_TONES: dict[str, Tone] = {"done": "good", "retrying": "warn", "failed": "bad"}
"""By the state of a Job. The others are plain."""


def badge(text: object, tone: Tone = "plain") -> SafeString:
    return format_html('<span class="cs-badge cs-{}">{}</span>', tone, text)


def change_badge(before: object, after: object) -> SafeString:
    """None stands for the side on which it is absent."""
    if before is None:
        return badge(_("Added"), "good")
    return badge(_("Removed"), "bad") if after is None else badge(_("Changed"))


def row_button(text: object, action: str) -> SafeString:
    """It posts the list's own form, which carries the CSRF token."""
    return format_html(
        '<button class="cs-button cs-small" formaction="{}">{}</button>', action, text
    )
