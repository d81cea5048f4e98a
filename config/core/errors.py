"""Refusals that every interface shows the same way: a status, a sentence and maybe a field."""

import codecs
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import pydantic
from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.suggestions import instead_of_extra

Shape = TypeVar("Shape", bound=pydantic.BaseModel)

_FORM_DATA = re.compile(rb"\w{1,100}=|--")


class Refusal(Exception):
    status = 400
    code = "invalid"

    def __init__(
        self, message: str, *, field: str | None = None, retry_after_seconds: int | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.retry_after_seconds = retry_after_seconds

    @property
    def headers(self) -> dict[str, str]:
        if self.retry_after_seconds is None:
            return {}
        return {"Retry-After": str(self.retry_after_seconds)}

    @property
    def detail(self) -> str:
        """The message, after the field that it is about."""
        return f"{self.field}: {self.message}" if self.field else self.message

    def as_json(self) -> dict[str, str]:
        body = {"code": self.code, "detail": self.detail}
        return body | {"field": self.field} if self.field else body


class Invalid(Refusal):
    pass


class Problems(Invalid):
    """Everything that is wrong, so that it can all be mended in one go."""

    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class NotAuthenticated(Refusal):
    status = 401
    code = "not_authenticated"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class MethodNotAllowed(Refusal):
    status = 405
    code = "method_not_allowed"


class Conflict(Refusal):
    status = 409
    code = "conflict"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class TooManyRequests(Refusal):
    status = 429
    code = "too_many_requests"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"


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


def about(where: str, message: object) -> str:
    """Names come from outside, and a terminal would obey their control characters."""
    return "".join(char if char.isprintable() else "?" for char in f"{where}: {message}")
