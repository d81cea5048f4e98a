"""A call's arguments as HTML in which a person can see everything that would be sent."""

import re
import unicodedata
from collections.abc import Iterable

from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.invisible import is_invisible

# Spaces that layout would swallow, and each character beyond printable ASCII.
_SUSPECT = re.compile(r"(?P<spaces>^ +|(?<! ) +$| {2,})|[^ -~]", re.MULTILINE)


def readable(value: object) -> SafeString:
    if isinstance(value, dict) and value:
        return readable_pairs((readable(key), item) for key, item in value.items())
    if isinstance(value, list) and value:
        rows = format_html_join("", "<li>{}</li>", ((readable(item),) for item in value))
        return format_html('<ol class="values">{}</ol>', rows)
    if isinstance(value, str) and value:
        return format_html('<bdi class="verbatim">{}</bdi>', _with_nothing_hidden(value))
    if isinstance(value, dict | list | str):
        names = {dict: _("no fields"), list: _("empty list"), str: _("empty text")}
        return format_html('<span class="literal">{}</span>', names[type(value)])
    kind = "literal" if value is None or isinstance(value, bool) else "number"
    return format_html('<span class="{}">{}</span>', kind, exact_json.dumps(value))


def readable_pairs(pairs: Iterable[tuple[SafeString, object]]) -> SafeString:
    shown = ((heading, readable(value)) for heading, value in pairs)
    rows = format_html_join("", "<div><dt>{}</dt><dd>{}</dd></div>", shown)
    return format_html('<dl class="values">{}</dl>', rows)


def _with_nothing_hidden(text: str) -> SafeString:
    return mark_safe(_SUSPECT.sub(_reveal, escape(text)))


def _reveal(match: re.Match[str]) -> str:
    found = match[0]
    if match["spaces"]:
        return _mark("␣" * len(found), "SPACE")
    if found == "\n":
        return _mark("↵", "LINE FEED") + found
    if not is_invisible(found):
        return found
    return _mark(f"U+{ord(found):04X}", unicodedata.name(found, ""))


def _mark(sign: str, name: str) -> str:
    return f'<mark title="{name}">{sign}</mark>'
