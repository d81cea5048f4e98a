"""From arguments to a request. Each fills its own place, and can change nothing around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from django.utils.translation import gettext as _
from yarl import URL

from config.core import exact_json
from config.core.errors import Invalid
from mcp_servers.calls import Endpoint
from mcp_servers.connectors.rest.operation import (
    FORM,
    PLACEHOLDER,
    Operation,
    Parameter,
    Place,
    is_same_header,
)

MAX_LINE_LENGTH = 8000

_SEPARATORS = {"comma": ",", "space": " ", "pipe": "|"}

Filled = list[tuple[Parameter, Any]]


@dataclass(frozen=True, slots=True)
class HttpRequest:
    method: str
    url: URL
    headers: dict[str, str]
    body: bytes | None


def build_request(
    endpoint: Endpoint, operation: Operation, arguments: dict[str, Any]
) -> HttpRequest:
    """Raises Invalid for an argument that cannot be sent as it is."""
    # People sign the arguments, so none is dropped on the way.
    if unknown := arguments.keys() - {each.argument for each in operation.parameters}:
        raise Invalid(_("The request has no place for “%s”.") % min(unknown))

    def filled(place: Place) -> Filled:
        return [
            (each, arguments[each.argument] if each.argument else each.value)
            for each in operation.sent_in(place)
            if not each.argument or each.argument in arguments
        ]

    address = str(URL(endpoint.url)).rstrip("/") + _path(operation.path, filled("path"))
    if query := _urlencoded(filled("query")):
        address += f"?{query}"
    if len(address) > MAX_LINE_LENGTH:
        raise Invalid(_("The address would be longer than %s characters.") % MAX_LINE_LENGTH)
    headers = dict(_headers(filled("header"), endpoint))
    body = None
    if operation.content_type == FORM:
        body = _urlencoded(filled("body")).encode()
    elif operation.sent_in("whole_body"):
        body = next((exact_json.encode(value) for _each, value in filled("whole_body")), None)
    elif operation.content_type:
        body = exact_json.encode({each.name: value for each, value in filled("body")})
    if body is not None:
        headers["Content-Type"] = operation.content_type
    return HttpRequest(operation.method, URL(address, encoded=True), headers, body)


def _path(template: str, filled: Filled) -> str:
    values = {each.name: _path_value(each, value) for each, value in filled if value is not None}
    parts = PLACEHOLDER.split(template)
    if missing := set(parts[1::2]) - values.keys():
        raise Invalid(_("“%s” needs a value.") % min(missing))
    return "".join(
        quote(values[part], safe="") if index % 2 else quote(part, safe="/%:@!$&'()*+,;=")
        for index, part in enumerate(parts)
    )


def _path_value(parameter: Parameter, value: Any) -> str:
    text = _joined(parameter, value)
    pieces = re.split(r"[/\\]", text)
    if not text.isprintable() or any(not piece.partition(";")[0].strip(". ") for piece in pieces):
        raise Invalid(
            _("“%s” is part of the path, so it cannot be empty, dots or hold a control character.")
            % parameter.name
        )
    # Many servers decode %2F before they route, which would make "7/approve" another request.
    if len(pieces) > 1 and parameter.style != "slashes":
        raise Invalid(_("“%s” is part of the path, so it cannot hold a slash.") % parameter.name)
    return text


def _headers(filled: Filled, endpoint: Endpoint) -> Iterator[tuple[str, str]]:
    for parameter, value in filled:
        if value is None:
            continue
        if is_same_header(parameter.name, endpoint.token_header):
            raise Invalid(_("A tool cannot set “%s”.") % parameter.name)
        text = _joined(parameter, value)
        if not (text.isascii() and text.isprintable()) or len(text) > MAX_LINE_LENGTH:
            message = _("“%s” is a header, so it must be one short line of ASCII characters.")
            raise Invalid(message % parameter.name)
        yield parameter.name, text


def _urlencoded(filled: Filled) -> str:
    pairs = [pair for each, value in filled if value is not None for pair in _pairs(each, value)]
    return urlencode(pairs, quote_via=quote)


def _pairs(parameter: Parameter, value: Any) -> Iterator[tuple[str, str]]:
    if parameter.style not in ("plain", "brackets"):
        yield parameter.name, _joined(parameter, value)
    elif parameter.style == "plain" and isinstance(value, list) and exact_json.depth(value) == 1:
        yield from ((parameter.name, _text(parameter, item)) for item in value)
    else:
        yield from _bracketed(parameter, parameter.name, value)


def _bracketed(parameter: Parameter, name: str, value: Any) -> Iterator[tuple[str, str]]:
    """As in `lines[0][amount]=5`. A key stays below its parameter's name."""
    if not isinstance(value, dict | list):
        if value is not None:
            yield name, _text(parameter, value)
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if re.search(r"[\[\]]|^$", str(key)):
            raise Invalid(_("A key in “%s” is empty or holds a bracket.") % parameter.name)
        yield from _bracketed(parameter, f"{name}[{key}]", item)


def _joined(parameter: Parameter, value: Any) -> str:
    if parameter.style == "json":
        return exact_json.dumps(value)
    if not isinstance(value, list):
        return _text(parameter, value)
    separator = _SEPARATORS.get(parameter.style, ",")
    items = [_text(parameter, item) for item in value]
    if any(separator in item for item in items):
        message = _("An item of “%(name)s” holds “%(separator)s”, so it would be read as two.")
        raise Invalid(message % {"name": parameter.name, "separator": separator})
    return separator.join(items)


def _text(parameter: Parameter, value: Any) -> str:
    if value is None or isinstance(value, dict | list):
        raise Invalid(_("“%s” takes only text, numbers, true or false.") % parameter.name)
    return value if isinstance(value, str) else exact_json.dumps(value)
