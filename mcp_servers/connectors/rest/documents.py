"""An OpenAPI file as plain values. No number passes through a float, and no alias explodes."""

import json
import re
from dataclasses import dataclass
from typing import Any

import yaml
from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.errors import Invalid, TooLarge

MAX_FILE_MB = 20
MAX_FILE_BYTES = MAX_FILE_MB * 2**20
MAX_VALUES = 2_000_000
MAX_DEPTH = 100

# As YAML 1.2 has them, so that the country NO and the date 2026-03-01 stay text.
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][-+]?[0-9]{1,2})?")


def openapi_too_large() -> TooLarge:
    return TooLarge(_("An OpenAPI file may be up to %d MB.") % MAX_FILE_MB)


def read_document(data: bytes) -> Any:
    if len(data) > MAX_FILE_BYTES:
        raise openapi_too_large()
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise Invalid(_("The file is not text in UTF-8. Save it as that.")) from None
    if not re.match(r'\s*\{\s*"', text):
        return _read_yaml(text)
    try:
        document = exact_json.loads(text)
    except ValueError as error:
        raise Invalid(_("This is not valid JSON: %s.") % error) from None
    if exact_json.depth(document) > MAX_DEPTH:
        raise _too_much()
    return document


def _too_much() -> TooLarge:
    message = _("It may hold %(values)d values, nested %(depth)d deep, with aliases written out.")
    return TooLarge(message % {"values": MAX_VALUES, "depth": MAX_DEPTH})


def _read_yaml(text: str) -> Any:
    """From events: the C library's own tree builder overflows its stack on deep nesting."""
    builder = _Builder()
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _not_yaml(error.problem, error.problem_mark) from None
    except (yaml.YAMLError, UnicodeError):
        raise Invalid(_("The file holds a control character. Remove it.")) from None
    documents = [each for each in builder.open[0].items if each is not None]
    if len(documents) > 1:
        raise Invalid(_("The file holds several YAML documents. Import one at a time."))
    return documents[0] if documents else None


def _not_yaml(why: object, mark: Any) -> Invalid:
    message = _("Line %(line)d is not valid YAML: %(why)s.")
    return Invalid(message % {"line": mark.line + 1 if mark else 1, "why": why})


@dataclass
class _Open:
    items: list[Any]
    """Of a mapping: keys and values in turn."""
    start: Any = None
    values_before: int = 0

    @property
    def wants_key(self) -> bool:
        return isinstance(self.start, yaml.MappingStartEvent) and len(self.items) % 2 == 0


class _Builder:
    def __init__(self) -> None:
        self.open = [_Open([])]
        self._values = 0
        self._anchors: dict[str, tuple[Any, int]] = {}

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            is_text = self.open[-1].wants_key or not event.implicit[0]
            # A long text counts for more, as an alias can repeat it.
            self._add(event.value if is_text else _plain(event.value), 1 + len(event.value) // 50)
            self._name(event.anchor, 1 + len(event.value) // 50)
        elif isinstance(event, yaml.CollectionStartEvent):
            self.open.append(_Open([], event, self._values))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.open.pop()
            self._add(_mapping(done) if isinstance(event, yaml.MappingEndEvent) else done.items, 1)
            self._name(done.start.anchor, self._values - done.values_before)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _not_yaml(_("its alias names nothing above it"), event.start_mark)
            self._add(*self._anchors[event.anchor])
        if self._values > MAX_VALUES or len(self.open) > MAX_DEPTH:
            raise _too_much()

    def _add(self, value: Any, size: int) -> None:
        self.open[-1].items.append(value)
        self._values += size

    def _name(self, anchor: str | None, size: int) -> None:
        if anchor:
            self._anchors[anchor] = self.open[-1].items[-1], size


def _plain(text: str) -> Any:
    return exact_json.loads(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)


def _mapping(done: _Open) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in zip(done.items[::2], done.items[1::2], strict=True):
        if not isinstance(key, str):
            raise _not_yaml(_("a key below it is not text"), done.start.start_mark)
        if key in values:
            raise _not_yaml(_("“%s” is there twice below it") % key[:100], done.start.start_mark)
        values[key] = value
    merged = values.pop("<<", [])
    for other in merged if isinstance(merged, list) else [merged]:
        if isinstance(other, dict):
            values = other | values
    return values
