"""Checks as they are typed into a form or a spreadsheet: a kind, a value and maybe a detail."""

import re
from decimal import Decimal
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.cells import quoted
from config.core import exact_json
from config.core.checking import validate
from config.core.errors import Invalid
from evolution.evaluation.shapes import CallCheck, Check

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")


class Typed(NamedTuple):
    kind: str
    value: str
    detail: str = ""
    """A number's tolerance, or a call's arguments."""


def as_check(typed: Typed) -> Check:
    """A refusal's field is `value` or `detail`."""
    kind, text, detail = typed
    value: Any = text
    if not text.strip():
        raise Invalid(_("Say what to check."), field="value")
    if kind == "number":
        tolerance = _number(detail, "detail") if detail else Decimal(0)
        if tolerance < 0:
            raise Invalid(_("A tolerance cannot be negative."), field="detail")
        value = {"value": _number(text, "value"), "tolerance": tolerance}
    elif kind == "tool_called" and detail:
        value = {"tool": text, "arguments": _arguments(detail)}
    elif detail:
        raise Invalid(_("Only a number or a called tool takes this."), field="detail")
    elif kind == "json_schema":
        value = _json(text, "value")
    try:
        return validate(Check, {kind: value})
    except Invalid as fault:
        raise Invalid(fault.message, field="value") from None


def as_typed(check: Check) -> Typed:
    kind, value = next((name, value) for name, value in check if value is not None)
    if check.number:
        return Typed(kind, f"{value.value:f}", f"{value.tolerance:f}" if value.tolerance else "")
    if isinstance(value, CallCheck):
        return Typed(kind, value.tool, _written(value.arguments))
    return Typed(kind, value if isinstance(value, str) else exact_json.dumps(value))


def _number(text: str, field: str) -> Decimal:
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text)
    amount = read_amount(text) if len(text) <= 30 else None
    readings = set(filter(None, amount[:2])) if amount and amount.unit != "%" else set()
    if len(readings) != 1:  # 1,250 has two.
        raise Invalid(_("Write %s as a plain number, such as 1250.50.") % quoted(text), field=field)
    return Decimal(readings.pop())


def _json(text: str, field: str) -> Any:
    try:
        return exact_json.loads(text)
    except ValueError as error:
        raise Invalid(_("Not valid JSON (%s).") % error, field=field) from None


def _arguments(text: str) -> Any:
    if text.startswith("{"):
        return _json(text, "detail")
    arguments = {}
    for line in filter(str.strip, text.split("\n")):
        name, equals, value = map(str.strip, line.partition("="))
        if not (name and equals) or name in arguments:
            message = _("Write each argument once, on its own line, such as: amount = 100")
            raise Invalid(message, field="detail")
        arguments[name] = _value(value)
    return arguments


def _value(text: str) -> Any:
    try:
        return exact_json.loads(text)
    except ValueError:
        return text


def _written(arguments: dict[str, Any]) -> str:
    if not all(name.isidentifier() for name in arguments):
        return exact_json.dumps(arguments)
    lines = []
    for name, value in arguments.items():
        is_bare = isinstance(value, str) and value.isprintable() and _value(value.strip()) == value
        lines.append(f"{name} = {value if is_bare else exact_json.dumps(value)}")
    return "\n".join(lines)
