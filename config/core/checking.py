"""Reading JSON from outside and checking its shape. What is wrong becomes a refusal."""

import codecs
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import pydantic
from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.errors import Invalid
from config.core.suggestions import instead_of_extra

Shape = TypeVar("Shape", bound=pydantic.BaseModel)

_FORM_DATA = re.compile(rb"\w{1,100}=|--")


def validate(shape: type[Shape], value: object, *, within: str = "") -> Shape:
    """Check a value against a shape, or refuse it and name the first bad field."""
    try:
        return shape.model_validate(value)
    except pydantic.ValidationError as error:
        first = error.errors(include_input=False)[0]
        path = ".".join(str(part) for part in (within, *first["loc"]) if part != "")
        message = fault_message(first)
        if first["type"] == "extra_forbidden":
            message = _("There is no such field.") + instead_of_extra(shape, first["loc"])
        raise Invalid(message, field=path or "body") from None


def fault_message(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, in the words of the validator that raised it."""
    return fault["msg"].removeprefix("Value error, ")


def read_json(body: bytes) -> Any:
    """A request's body, with exact numbers."""
    body = body.removeprefix(codecs.BOM_UTF8)  # Windows programs often write one.
    try:
        return exact_json.loads(body)
    except ValueError as error:
        if not body.strip():
            message = _("Send a JSON object.")
        elif _FORM_DATA.match(body):
            message = _('This is form data. Send JSON, such as {"name": "value"}.')
        else:
            message = _("Not valid JSON (%s).") % str(error).removeprefix("JSON is malformed: ")
        raise Invalid(message, field="body") from None


def parse_body(shape: type[Shape], body: bytes) -> Shape:
    value = read_json(body)
    if not isinstance(value, dict):
        raise Invalid(_("Send a JSON object."), field="body")
    return validate(shape, value)
