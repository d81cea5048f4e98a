"""What the frame of every page needs. Tags, because an error page has no context processors."""

from datetime import datetime

from django import template
from django.conf import settings
from django.utils import formats, timezone
from django.utils.html import format_html

from config.accounts.sign_in import may_open_console
from config.core.stored_text import translated

register = template.Library()
register.filter(may_open_console)
register.filter(translated)


@register.simple_tag
def is_demo() -> bool:
    return settings.DEMO


@register.filter
def moment(value: datetime) -> str:
    """A time in the reader's zone, which it names."""
    text = formats.date_format(timezone.localtime(value), "DATETIME_FORMAT")
    return format_html('<time datetime="{}">{}</time>', value.isoformat(), text)
