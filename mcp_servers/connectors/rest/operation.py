"""The request behind an HTTP tool, as it is kept in the tool's schema."""

import re
from collections import Counter
from typing import Any, Literal, Self
from urllib.parse import unquote

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from config.core.checking import validate
from config.core.errors import Invalid
from config.core.shapes import Frozen
from config.core.validators import validate_header_name
from mcp_servers.calls import ToolDefinition
from mcp_servers.models import OPERATION

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
Place = Literal["path", "query", "header", "body", "whole_body"]
Style = Literal["plain", "comma", "space", "pipe", "brackets", "json", "slashes"]

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
JSON_TYPE = re.compile(r"(application|text)/([\w.-]+\+)?json", re.ASCII)
PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
MAX_PARAMETERS = 500

# These say who is calling, or make a gateway take the request for another.
_STEERING_HEADER = re.compile(
    r"(?i)authorization$|cookie$|proxy-|forwarded$|x-forwarded-|x-real-ip$|x-host$|te$|trailer$"
    r"|keep-alive$|x-(http-)?method(-override)?$|x-original-|x-rewrite-"
)


class Parameter(Frozen):
    name: str = Field(min_length=1, max_length=200)
    """As the API knows it."""
    place: Place
    argument: str = ""
    """The tool's argument that fills it. Empty if it has a fixed value."""
    value: Any = None
    style: Style = "plain"
    """How a list or an object is written. "slashes" lets a value in the path hold them."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.name.isprintable():
            raise ValueError(_("A parameter's name holds a control character."))
        if bool(self.argument) == (self.value is not None):
            raise ValueError(_("“%s” needs either an argument or a fixed value.") % self.name)
        if is_reserved(self.place, self.name):
            raise ValueError(_("A tool cannot set “%s”.") % self.name)
        return self


class Operation(Frozen):
    method: Method
    path: str = Field(max_length=1000)
    parameters: tuple[Parameter, ...] = Field((), max_length=MAX_PARAMETERS)
    content_type: str = ""
    """Of the body. Empty if there is none."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_path(self.path, {each.name for each in self.sent_in("path")})
        self._check_body()
        names: Counter[tuple[str, str]] = Counter(
            (each.place, each.name.lower() if each.place == "header" else each.name)
            for each in self.parameters
        )
        names.update(("argument", each.argument) for each in self.parameters if each.argument)
        for (_place, name), count in names.items():
            if count > 1:
                raise ValueError(_("Two parameters are named “%s”.") % name)
        return self

    def _check_body(self) -> None:
        fields, whole = self.sent_in("body"), self.sent_in("whole_body")
        if self.method == "GET" and (fields or whole or self.content_type):
            raise ValueError(_("A GET request has no body."))
        if whole and (len(fields + whole) > 1 or self.content_type == FORM):
            raise ValueError(_("A whole body is JSON, and has no other fields beside it."))
        is_known = self.content_type == FORM or JSON_TYPE.fullmatch(self.content_type)
        if (fields or whole or self.content_type) and not is_known:
            raise ValueError(_("A body is sent as JSON or as a form."))

    def sent_in(self, place: Place) -> list[Parameter]:
        return [each for each in self.parameters if each.place == place]


def _check_path(path: str, declared: set[str]) -> None:
    literal = PLACEHOLDER.sub("x", path)
    has_dots = {".", ".."} & set(unquote(literal).split("/"))
    if not re.fullmatch(r"/(?!/)[^?#{}\\]*", literal) or has_dots or not path.isprintable():
        message = _("A path looks like /invoices/{number}, with no host, “?”, “#” or “..” in it.")
        raise ValueError(message)
    used = set(PLACEHOLDER.findall(path))
    if missing := used - declared:
        raise ValueError(_("{%s} in the path needs a parameter of that name.") % min(missing))
    if unused := declared - used:
        raise ValueError(_("The path has no {%s}.") % min(unused))


def is_reserved(place: str, name: str) -> bool:
    if place != "header":
        return name == "_method"  # Some frameworks let it replace the request's method.
    name = name.replace("_", "-")  # Many servers read the two alike.
    try:
        validate_header_name(name)
    except ValidationError:
        return name.lower() != "accept-language"
    return bool(_STEERING_HEADER.match(name))


def is_same_header(one: str, other: str) -> bool:
    return one.lower().replace("_", "-") == other.lower().replace("_", "-")


def operation_of(schema: dict[str, Any]) -> Operation:
    """Raises Invalid."""
    try:
        return validate(Operation, schema.get(OPERATION))
    except Invalid as error:
        where = "" if error.message.endswith(".") else f"{error.field}: "
        raise Invalid(where + error.message) from None


class ToolBuilder:
    """Collects parameters, and gives each an argument whose name rules and providers can take."""

    def __init__(self, method: str, path: str) -> None:
        self.method, self.path, self.content_type = method, path, ""
        self._parameters: list[dict[str, Any]] = []
        self._properties: dict[str, Any] = {}
        self._required: list[str] = []

    def add(
        self,
        name: str,
        place: str,
        schema: dict[str, Any],
        *,
        required: bool,
        style: str = "plain",
        argument: str = "",
    ) -> None:
        argument = argument or re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_")[:50] or "value"
        while argument in self._properties:
            argument = f"{place}_{argument}"
        self._properties[argument] = schema
        if required or place == "path":
            self._required.append(argument)
        self._add(name, place, style, argument=argument)

    def fix(self, name: str, place: str, value: object, *, style: str = "plain") -> None:
        self._add(name, place, style, value=value)

    def _add(self, name: str, place: str, style: str, **source: object) -> None:
        if len(self._parameters) >= MAX_PARAMETERS:
            raise Invalid(_("A tool can have at most %s parameters.") % MAX_PARAMETERS)
        styled = {} if style == "plain" else {"style": style}
        self._parameters.append({"name": name, "place": place, **source, **styled})

    def definition(self, name: str, description: str, shared: dict[str, Any]) -> ToolDefinition:
        """`shared` holds the schemas that the arguments refer to. Raises Invalid."""
        operation = {"method": self.method, "path": self.path, "parameters": self._parameters}
        if self.content_type:
            operation["content_type"] = self.content_type
        schema = {
            "type": "object",
            "properties": self._properties,
            "required": self._required,
            "additionalProperties": False,
            **({"$defs": shared} if shared else {}),
            OPERATION: operation,
        }
        operation_of(schema)
        return ToolDefinition(name, description, schema, read_only_hint=self.method == "GET")
