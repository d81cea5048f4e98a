"""The operations of an OpenAPI or Swagger file as tools. Nothing is fetched."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.errors import Invalid, TooLarge
from mcp_servers.calls import ToolDefinition
from mcp_servers.connectors.catalogue import MAX_TOOLS
from mcp_servers.connectors.rest.documents import read_document
from mcp_servers.connectors.rest.operation import (
    FORM,
    JSON,
    JSON_TYPE,
    PLACEHOLDER,
    Method,
    ToolBuilder,
    is_reserved,
    is_same_header,
)
from mcp_servers.connectors.rest.schemas import Schemas, listed, mapping, prose

MAX_DEFINITION_KB = 500
MAX_DEFINITIONS_MB = 50

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
_SENT_FOR_EVERY_TOOL = (
    *("authorization", "accept", "content-type", "content-length"),
    *("idempotency-key", "x-caller-identity", "traceparent"),
)
_LIST_STYLES = {"form": "comma", "spaceDelimited": "space", "pipeDelimited": "pipe"}
_SWAGGER_STYLES = {"csv": "comma", "ssv": "space", "pipes": "pipe", "multi": "plain"}


@dataclass(frozen=True)
class Remark:
    operation: str
    """Such as "POST /payments"."""
    why: str


@dataclass
class Reading:
    definitions: list[ToolDefinition] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    partial: list[Remark] = field(default_factory=list)
    """Operations that became tools without one of their optional parts."""
    address: str = ""
    """Where the file says that its API is. Calls go only to the server's own address."""


def read_openapi(
    data: bytes, *, token_header: str = "", fixed: Mapping[str, str] | None = None
) -> Reading:
    """`fixed` gives values for path, query and header parameters, which then are no arguments."""
    document = read_document(data)
    _check_version(document)
    reader = _Reader(document, token_header, fixed or {})
    for path, item in document["paths"].items():
        if not path.startswith("x-"):
            reader.read_path(path, item)
    if unused := reader.fixed.keys() - reader.fixed_names_used:
        raise Invalid(_("No operation in the file has a parameter “%s”.") % min(unused))
    return reader.reading


def _check_version(document: Any) -> None:
    version = isinstance(document, dict) and (document.get("openapi") or document.get("swagger"))
    if not version:
        raise Invalid(_("This is not an OpenAPI file: it has no “openapi” version at its top."))
    if not re.fullmatch(r"(2\.0|3\.[01])(\.[0-9]+)?", str(version)):
        message = _("OpenAPI 3.0, 3.1 and Swagger 2.0 can be imported, but this is %s.")
        raise Invalid(message % str(version)[:20])
    if not (isinstance(document.get("paths"), dict) and document["paths"]):
        raise Invalid(_("The file has no paths."))


def _address_in(document: dict[str, Any]) -> str:
    servers = document.get("servers")
    if isinstance(servers, list) and servers and isinstance(servers[0], dict):
        return prose(servers[0].get("url"))
    return prose(document.get("host")) + prose(document.get("basePath"))


def _tool_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_-")[:200]


class _Reader:
    def __init__(self, document: dict[str, Any], token_header: str, fixed: Mapping[str, str]):
        self.document, self.token_header, self.fixed = document, token_header, fixed
        self.fixed_names_used: set[str] = set()
        self.schemas = Schemas(document)
        self.reading = Reading(address=_address_in(document))
        self._names: set[str] = set()
        self._bytes = 0

    def read_path(self, path: str, item: Any) -> None:
        try:
            item = self.schemas.resolved(item)
        except Invalid as refusal:
            self.reading.skipped.append(Remark(path[:200], refusal.message))
            return
        for method in (key for key in item if key.lower() in _METHODS):
            label = f"{method.upper()} {path[:200]}"
            try:
                self._read(_Operation(self, method.upper(), path, item, item[method]), label)
            except Invalid as refusal:
                self.reading.skipped.append(Remark(label, refusal.message))
            except RecursionError:
                self.reading.skipped.append(Remark(label, _("It is nested too deeply.")))
            count = len(self.reading.definitions) + len(self.reading.skipped)
            if count > MAX_TOOLS or self._bytes > MAX_DEFINITIONS_MB * 2**20:
                message = _(
                    "A file may have %(count)d operations, whose definitions come to %(size)d MB. "
                    "Remove those that you do not need."
                )
                raise TooLarge(message % {"count": MAX_TOOLS, "size": MAX_DEFINITIONS_MB})

    def _read(self, operation: "_Operation", label: str) -> None:
        names = map(_tool_name, (prose(operation.own.get("operationId")), label.lower()))
        name = next((name for name in names if name and name not in self._names), None)
        if name is None:
            raise Invalid(_("Another operation has its name. Give it an operationId of its own."))
        # Taken even if it is skipped, so that mending it later renames no other tool.
        self._names.add(name)
        definition = operation.definition(name)
        size = len(exact_json.encode(definition.input_schema))
        self._bytes += size
        if size > MAX_DEFINITION_KB * 1024:
            raise Invalid(_("Its arguments take more than %d KB to describe.") % MAX_DEFINITION_KB)
        self.reading.definitions.append(definition)
        self.reading.partial += [Remark(label, why) for why in operation.left_out]


class _Operation:
    def __init__(self, reader: _Reader, method: str, path: str, item: dict[str, Any], own: Any):
        self.own = mapping(own)
        self.left_out: list[str] = []
        self._reader, self._schemas, self._item = reader, reader.schemas, item
        self._tool = ToolBuilder(method, path)
        self._references: set[str] = set()

    def definition(self, name: str) -> ToolDefinition:
        if self._tool.method not in get_args(Method):
            raise Invalid(_("Only GET, POST, PUT, PATCH and DELETE can be tools."))
        elsewhere = _address_in(self.own) or _address_in(self._item)
        if elsewhere and elsewhere.rstrip("/") != self._reader.reading.address.rstrip("/"):
            raise Invalid(_("It goes to another address, %s.") % elsewhere[:200])
        body = self._schemas.resolved(self.own.get("requestBody"))
        for parameter in self._parameters():
            if parameter.get("in") == "body":
                content = dict.fromkeys(self._consumed() or [JSON], parameter)
                body = {"content": content, "required": parameter.get("required")}
            else:
                self._add_optionally(self._add_parameter, parameter, parameter["name"])
        if body:
            self._add_optionally(self._add_body, body, "body")
        texts = dict.fromkeys(prose(self.own.get(key)) for key in ("summary", "description"))
        description = "\n\n".join(filter(None, texts)) or name
        if self.own.get("deprecated") is True:
            description = f"Deprecated. {description}"
        return self._tool.definition(name, description, self._schemas.shared(self._references))

    def _parameters(self) -> list[dict[str, Any]]:
        declared = [*listed(self._item.get("parameters")), *listed(self.own.get("parameters"))]
        # Files often leave out what the path already says.
        found: dict[tuple[str, str], dict[str, Any]] = {
            ("path", name): {"name": name, "in": "path", "schema": {"type": "string"}}
            for name in PLACEHOLDER.findall(self._tool.path)
        }
        for parameter in map(self._schemas.resolved, declared):
            if not isinstance(parameter.get("name"), str):
                raise Invalid(_("A parameter has no name."))
            found[str(parameter.get("in")), parameter["name"]] = parameter
        return list(found.values())

    def _consumed(self) -> list[str]:
        types = self.own.get("consumes") or self._reader.document.get("consumes")
        return [str(each) for each in listed(types)]

    def _add_optionally(self, add: Any, part: dict[str, Any], name: str) -> None:
        try:
            add(part)
        except _Unsupported as why:
            # Files seldom mark a body as required, and a write without it would be another one.
            is_content = part.get("in") in (None, "formData") and self._tool.method != "GET"
            if part.get("required") is True or part.get("in") == "path" or is_content:
                raise Invalid(f"“{name[:200]}”: {why}") from None
            self.left_out.append(f"“{name[:200]}”: {why}")

    def _add_parameter(self, parameter: dict[str, Any]) -> None:
        name, place = parameter["name"], parameter.get("in")
        ours = (*_SENT_FOR_EVERY_TOOL, self._reader.token_header)
        if place == "header" and any(is_same_header(name, header) for header in ours):
            return
        if place not in ("path", "query", "header", "formData") or is_reserved(place, name):
            raise _Unsupported(_("A tool cannot set this (%s).") % str(place)[:20])
        if place == "formData":
            if parameter.get("type") == "file" or FORM not in (self._consumed() or [FORM]):
                raise _Unsupported(_("Files and multipart forms cannot be sent."))
            place, self._tool.content_type = "body", FORM
        elif name in self._reader.fixed:
            self._reader.fixed_names_used.add(name)
            self._tool.fix(name, place, self._reader.fixed[name])
            return
        required = parameter.get("required") is True
        if content := mapping(parameter.get("content")):
            media = content.get(_media_type(content, allow_form=False))
            node, style = mapping(media).get("schema"), "json"
        else:
            node = parameter.get("schema", parameter)  # Swagger has the type on the parameter.
            style = self._style_of(parameter, place, node)
        if style == "spread":
            self._add_fields(node, place, {}, required=required)
            return
        schema = self._schemas.convert(node, self._references)
        if description := prose(parameter.get("description")):
            schema["description"] = description
        self._tool.add(name, place, schema, required=required, style=style)

    def _style_of(self, parameter: dict[str, Any], place: str, node: Any) -> str:
        kind = self._schemas.resolved(node).get("type")
        style = str(parameter.get("style", "simple" if place in ("path", "header") else "form"))
        is_exploded = parameter.get("explode", style == "form") is True
        has_fields = bool(self._schemas.fields(node)[0])
        if style == "deepObject" and place == "query":
            return "brackets"
        if kind == "object" or has_fields:
            if style == "form" and is_exploded and has_fields:
                return "spread"
            raise _Unsupported(_("An object cannot be sent in this style."))
        if "swagger" in self._reader.document and kind == "array":
            style = str(parameter.get("collectionFormat", "csv"))
            if style in _SWAGGER_STYLES:
                return _SWAGGER_STYLES[style]
        elif style == "simple" or (style in _LIST_STYLES and is_exploded):
            return "plain"
        elif style in _LIST_STYLES:
            return _LIST_STYLES[style]
        raise _Unsupported(_("The style “%s” is not supported.") % style[:20])

    def _add_body(self, body: dict[str, Any]) -> None:
        if not (content := mapping(body.get("content"))):
            return
        key = _media_type(content, allow_form=True)
        media, content_type = mapping(content[key]), _bare(key)
        node = media.get("schema")
        has_fields = bool(self._schemas.fields(node)[0])
        is_empty = not has_fields and self._schemas.resolved(node).keys() >= {"properties"}
        is_empty &= self._schemas.resolved(node).get("additionalProperties") is False
        if self._tool.method == "GET":
            if is_empty:
                return
            raise _Unsupported(_("A GET request has no body."))
        self._tool.content_type = content_type
        if is_empty or (has_fields and not self._schemas.has_alternatives(node)):
            encoding = mapping(media.get("encoding")) if content_type == FORM else {}
            self._add_fields(node, "body", encoding, required=True)
        elif content_type == FORM:
            raise _Unsupported(_("The form does not have one fixed set of fields."))
        else:
            schema = self._schemas.convert(node, self._references)
            self._tool.add("body", "whole_body", schema, required=body.get("required") is True)

    def _add_fields(
        self, node: Any, place: str, encoding: dict[str, Any], *, required: bool
    ) -> None:
        """Each becomes an argument of its own, so that a rule can say `amount`."""
        fields, needed = self._schemas.fields(node)
        for name, nodes in fields.items():
            parts = [self._schemas.convert(each, self._references) for each in nodes]
            schema = parts[0] if len(parts) == 1 else {"allOf": parts}
            style = _field_style(mapping(encoding.get(name)))
            self._tool.add(name, place, schema, required=required and name in needed, style=style)


class _Unsupported(Exception):
    """Of one parameter or body. The operation can do without an optional one."""


def _field_style(encoding: dict[str, Any]) -> str:
    style = str(encoding.get("style", "form"))
    if JSON_TYPE.fullmatch(str(encoding.get("contentType"))):
        return "json"
    if style == "deepObject":
        return "brackets"
    is_exploded = encoding.get("explode", style == "form") is True
    return "plain" if is_exploded else _LIST_STYLES.get(style, "plain")


def _bare(media_type: str) -> str:
    bare = media_type.partition(";")[0].strip().lower()
    return JSON if bare in ("*/*", "application/*", "application/*+json") else bare


def _media_type(content: dict[str, Any], *, allow_form: bool) -> str:
    usable = [key for key in content if JSON_TYPE.fullmatch(_bare(key))]
    usable.sort(key=lambda key: _bare(key) != JSON)
    usable += [key for key in content if allow_form and _bare(key) == FORM]
    if not usable:
        message = _("It is sent as %s. Only JSON and plain forms are supported.")
        raise _Unsupported(message % ", ".join(content)[:200])
    return usable[0]
