"""From a call's arguments to a driver's values, and from a driver's rows to exact JSON."""

from collections import Counter
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import Any

import msgspec

from config.core import exact_json
from mcp_servers.connectors.sql.databases import QueryFailed, Rows, Value
from mcp_servers.connectors.sql.definitions import SqlParameter

MAX_RESULT_MB = 5
_WANTED = {
    "string": "text with no NUL character",
    "integer": "a whole number of at most 18 digits",
    "number": "a number",
    "boolean": "true or false",
    "date": "a date, as YYYY-MM-DD",
}


def bound_values(
    parameters: tuple[SqlParameter, ...], arguments: dict[str, Any]
) -> dict[str, Value]:
    """Raises QueryFailed. A schema does not check dates, and not every caller is a model."""
    if unknown := arguments.keys() - {each.name for each in parameters}:
        raise QueryFailed(f"The tool has no parameter {min(unknown)[:100]}.")
    return {each.name: _value(each, arguments.get(each.name)) for each in parameters}


def _value(parameter: SqlParameter, given: Any) -> Value:
    is_number = type(given) is int or (isinstance(given, Decimal) and given.is_finite())
    match parameter.type, given:
        case _, None if parameter.required:
            raise QueryFailed(f"{parameter.name} needs a value.")
        case _, None:
            return None
        case ("boolean", bool()):
            return given
        case ("string", str()) if "\0" not in given:
            return given
        case ("date", str()):
            with suppress(ValueError):
                return date.fromisoformat(given)
        case ("number", _) if is_number:
            return Decimal(given)
        case ("integer", _) if is_number and given == int(given) and abs(given) < 10**18:
            return int(given)
    raise QueryFailed(f"{parameter.name} must be {_WANTED[parameter.type]}.")


def result_text(found: Rows, max_rows: int) -> str:
    """Takes one row more than fits, to know whether there are more, and no further one."""
    columns, rows = found
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise QueryFailed(f"Two columns are named “{repeated[0]}”. Give each its own name with AS.")
    kept: list[msgspec.Raw] = []
    room, limit = MAX_RESULT_MB * 2**20, ""
    for row in rows:
        line = exact_json.encode(dict(zip(columns, map(_as_json, row), strict=True)))
        room -= len(line) + 1
        if len(kept) == max_rows or room < 0:
            limit = f"{max_rows} rows" if len(kept) == max_rows else f"{MAX_RESULT_MB} MB"
            break
        kept.append(msgspec.Raw(line))
    result: dict[str, object] = {"row_count": len(kept), "is_cut": bool(limit)}
    if limit:
        result["note"] = (
            f"The query has more rows. It was cut at this tool's limit of {limit}, so draw no "
            "total from it. Narrow the query."
        )
    if not kept:
        result["columns"] = columns
    return exact_json.dumps({**result, "rows": kept})


def _as_json(value: Any) -> Any:
    match value:
        case None | str() | int() | dict():
            return value
        case Decimal() | float():
            number = exact_json.Number(str(value))
            return number if number.is_finite() else str(number)
        case date() | time():
            return value.isoformat()
        case bytes():
            return f"0x{value.hex()}"
        case list() | tuple():
            return [_as_json(item) for item in value]
    return str(value)
