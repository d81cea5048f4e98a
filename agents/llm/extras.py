"""Checks of what an integrator adds to every request. No message quotes a secret value."""

from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.validators import validate_header_name, validate_header_value

MAX_BODY_LENGTH = 20_000
OURS_IN_THE_BODY = {
    *("model", "messages", "stream", "n", "tools", "tool_choice", "parallel_tool_calls"),
    *("functions", "function_call", "system", "contents"),
    *("systemInstruction", "system_instruction", "toolConfig", "tool_config"),
}


def read_pairs(text: str) -> dict[str, str]:
    try:
        pairs = exact_json.loads(text or "{}")
    except ValueError:
        pairs = None
    if not isinstance(pairs, dict) or not all(isinstance(value, str) for value in pairs.values()):
        raise ValidationError(_('Write a JSON object of texts, such as {"name": "value"}.'))
    return pairs


def validate_extra_headers(text: str) -> None:
    for name, value in read_pairs(text).items():
        validate_header_name(name)
        validate_header_value(value)


def validate_extra_query(text: str) -> None:
    read_pairs(text)


def validate_extra_body(body: Any) -> None:
    if not isinstance(body, dict):
        raise ValidationError(_("Write a JSON object."))
    if taken := sorted(OURS_IN_THE_BODY & body.keys()):
        raise ValidationError(_("These are set for each request: %s.") % ", ".join(taken))
    if len(exact_json.encode(body)) > MAX_BODY_LENGTH:
        raise ValidationError(_("It is longer than %d characters.") % MAX_BODY_LENGTH)
