"""A read tool's answer as values. What may be only a part of the list is refused."""

import json
import re
from decimal import Decimal
from itertools import islice
from typing import Any

from django.utils.translation import gettext as _

from agents.business.values import Entry, entry_from_text
from agents.models import ValueSource
from agents.rules.fields import MISSING, values_at
from agents.tools.partial_lists import sign_of_more
from config.core.errors import Invalid

MAX_FIELDS_NAMED = 12
_SPACE = re.compile(r"\s*")


def entries_in(text: str, source: ValueSource) -> list[Entry]:
    answer = _parsed(text)
    rows = _rows(answer, source)
    if not rows:
        raise Invalid(_("The answer holds no rows."))
    if sign := sign_of_more(answer, len(rows), total_counts=True):
        raise Invalid(_("The answer is only a part of the list, as its “%s” shows.") % sign[:100])
    place = _("Row %d")
    return [_entry(place % number, row, source) for number, row in enumerate(rows, start=1)]


def _parsed(text: str) -> Any:
    """MCP servers often send a list as one JSON text for each item."""
    decoder, values, at = json.JSONDecoder(parse_float=Decimal), [], 0
    text = text.strip()
    try:
        while at < len(text):
            value, end = decoder.raw_decode(text, at)
            values.append(value)
            at = space.end() if (space := _SPACE.match(text, end)) else end
    except (ValueError, RecursionError):
        raise Invalid(_("The answer is not JSON, or is cut short.")) from None
    return values[0] if len(values) == 1 else values


def _rows(answer: Any, source: ValueSource) -> list[Any]:
    if source.rows_path:
        lists = values_at(answer, source.rows_path)
    elif not isinstance(answer, dict):
        lists = [answer]
    elif isinstance(values_at(answer, source.code_field)[0], str | int):
        lists = [[answer]]
    else:
        lists = [v for name, v in answer.items() if isinstance(v, list) and name != "columns"]
    if len(lists) != 1 or not isinstance(lists[0], list):
        raise Invalid(_("The list of values was not found in the answer. Say where it is."))
    columns = answer.get("columns") if isinstance(answer, dict) else None
    if not isinstance(columns, list):
        return lists[0]
    names = [str(each.get("name") if isinstance(each, dict) else each) for each in columns]
    return [dict(zip(names, r, strict=False)) if isinstance(r, list) else r for r in lists[0]]


def _entry(place: str, row: Any, source: ValueSource) -> Entry:
    texts: list[str | None] = []
    for path in (source.code_field, source.label_field, source.active_field):
        found = values_at(row, path) if path else [""]
        value = found[0] if len(found) == 1 else MISSING
        is_yes_no = isinstance(value, bool) and len(texts) == 2
        if not (value is None or is_yes_no or type(value) in (str, int)):
            problem = _("It has no field “%s” with text or a whole number.") % path
            if value is MISSING and isinstance(row, dict):
                problem += " " + _("There are: %s.") % ", ".join(islice(row, MAX_FIELDS_NAMED))
            return Entry("", place=place, problem=problem)
        texts.append(None if not path else "" if value is None else str(value))
    code, label, active = texts
    return entry_from_text(place, code or "", label, "yes" if active is None else active)
