"""A batch's result as a spreadsheet: what its page shows, a line for each call."""

from collections.abc import Iterator
from decimal import Decimal
from typing import IO, Any

from django.db.models import QuerySet
from django.utils import timezone

from agents.rules.field_names import is_amount
from agents.rules.fields import as_number
from config.core import exact_json
from config.core.workbooks import Cell, write_workbook
from sessions.csv_files import write_csv_lines
from sessions.models import ToolCall
from sessions.register.rows import signers_of
from sessions.register.spreadsheets import in_parts, moment, signature_lines

_OUTCOME_WIDTHS = {
    "state": 20,
    "result": 50,
    "explanation": 40,
    "signers": 60,
    "sent_at": 26,
    "idempotency_key": 38,
}


def write_batch(shown: QuerySet[ToolCall], extension: str, file: IO[bytes]) -> None:
    calls = list(shown.order_by("position"))
    arguments = list(dict.fromkeys(name for call in calls for name in call.arguments))
    facts = list(dict.fromkeys(fact["name"] for call in calls for fact in call.facts or ()))
    headings = [
        *(("row", 7), ("part", 7), ("tool", 22)),
        *((f"argument: {name}", 22) for name in arguments),
        *((f"fact: {name}", 26) for name in facts),
        *_OUTCOME_WIDTHS.items(),
    ]
    lines = _lines(calls, arguments, facts)
    if extension == "csv":
        write_csv_lines(file, [name for name, _width in headings], lines)
    else:
        write_workbook(file, "Batch", headings, lines)


def _lines(calls: list[ToolCall], arguments: list[str], facts: list[str]) -> Iterator[list[Cell]]:
    zone, signers = timezone.get_current_timezone(), signers_of([call.pk for call in calls])
    for call in calls:
        known = call.fact_values
        cells = [
            call.tool,
            *(_cell(name, call.arguments.get(name)) for name in arguments),
            *(_cell(name, known.get(name)) for name in facts),
            call.standing,
            call.released_result or "",
            call.explanation,
            signature_lines(signers[call.pk], zone),
            moment(call.sent_at, zone),
            str(call.pk),
        ]
        yield from in_parts(call.number, cells)


def _cell(name: str, value: Any) -> Cell:
    """An amount that travelled as text becomes a number, so that the column can be added up."""
    number = as_number(value)
    if number is not None and (is_amount(name) or isinstance(value, int | Decimal)):
        return exact_json.Number(number)
    if value is None:
        return ""
    return value if isinstance(value, str) else exact_json.dumps(value)
