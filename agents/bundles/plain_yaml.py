"""YAML read as people mean it, with the line of every key, and written to be read so.

Only plain digits are a number and only true and false are booleans, so `00420`, `NO` and
`2026-03-01` stay the text that they are. No number passes through a float.
"""

import json
import re
from decimal import Decimal
from itertools import pairwise
from typing import Any

import yaml
from django.utils.translation import gettext as _

from agents.bundles.places import KeyPath, Place
from config.core.errors import Invalid, TooLarge
from config.core.exact_json import Number

MAX_VALUES = 1_000_000  # No request is large enough to save a page with more.
MAX_REPEATS = 20_000
MAX_DEPTH = 20

_UNQUOTED = "unquoted"
_WORDS = {"true": True, "false": False, "null": None, "~": None}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?")
_SPLIT_NUMBER = re.compile(r"-?[0-9]{1,3},[0-9]+(\.[0-9]+)?")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class _Loader(yaml.BaseLoader):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            return _UNQUOTED
        return super().resolve(kind, value, implicit)


_KNOWN_TAGS = (
    _UNQUOTED,
    _Loader.DEFAULT_SCALAR_TAG,
    _Loader.DEFAULT_SEQUENCE_TAG,
    _Loader.DEFAULT_MAPPING_TAG,
)


def read_yaml(name: str, text: str, problems: list[str]) -> tuple[Any, Place]:
    """Raises Invalid if it cannot be read at all. Lesser faults are added to `problems`."""
    try:
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        why = ", ".join(filter(None, [error.context, error.problem]))
        place = Place(name).on_line(mark.line + 1 if mark else 1)
        raise Invalid(place.says(_("This is not valid YAML: %s.") % why)) from None
    except yaml.reader.ReaderError as error:
        place = Place(name).on_line(text.count("\n", 0, error.position) + 1)
        raise Invalid(place.says(_("Remove the control character."))) from None
    except ValueError:
        raise Invalid(Place(name).says(_("An escape names no character."))) from None
    except RecursionError:
        raise _too_large(name) from None
    if root is None:
        raise Invalid(Place(name).says(_("The file is empty.")))
    lines: dict[KeyPath, int] = {(): root.start_mark.line + 1}
    reader = _Reader(lines, problems)
    return reader.value(root, Place(name, lines)), Place(name, lines)


def read_json(name: str, text: str, problems: list[str]) -> tuple[Any, Place]:
    try:
        json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        message = _("This is not valid JSON: %s.") % error.msg
        raise Invalid(Place(name).on_line(error.lineno).says(message)) from None
    except RecursionError:
        raise _too_large(name) from None
    # Tabs aside, JSON is YAML, whose parser knows lines and notices a repeated key.
    return read_yaml(name, text.replace("\t", " "), problems)


def write_yaml(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, value: str) -> yaml.Node:
        text = "".join((value, ""))  # A plain str, also of a choice.
        looks_otherwise = _NUMBER.fullmatch(text) or text.lower() in _WORDS
        # Only double quotes have escapes, which keep line ends and invisible marks as they are.
        style = '"' if looks_otherwise or not text.isprintable() else None
        return self.represent_scalar(self.DEFAULT_SCALAR_TAG, text, style)

    def number(self, value: Decimal) -> yaml.Node:
        digits = format(value, "f")
        kind = "float" if "." in digits else "int"
        return self.represent_scalar(f"tag:yaml.org,2002:{kind}", digits)


_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_multi_representer(str, _Dumper.text)
_Dumper.add_multi_representer(Decimal, _Dumper.number)


class _Reader:
    def __init__(self, lines: dict[KeyPath, int], problems: list[str]) -> None:
        self.lines = lines
        self.problems = problems
        self.values_read = 0
        self.written: set[yaml.Node] = set()

    def value(self, node: yaml.Node, place: Place) -> Any:
        self.values_read += 1  # An alias counts each time it is used.
        self.written.add(node)
        repeats = self.values_read - len(self.written)
        if self.values_read > MAX_VALUES or repeats > MAX_REPEATS or len(place.path) > MAX_DEPTH:
            raise _too_large(place.file)
        if node.tag not in _KNOWN_TAGS:
            self.problems.append(place.says(_("Remove the tag %s.") % node.tag))
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return self._sequence(node, place)
        return self._scalar(node, place)

    def _mapping(self, node: yaml.Node, place: Place) -> dict[str, Any]:
        values: dict[str, Any] = {}
        previous = None
        for key, item in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode) or _UNSTORABLE.search(key.value):
                self.problems.append(place.on_line(line).says(_("A key must be plain text.")))
            elif previous and _is_split_number(previous[1], key):
                self._refuse_comma(previous[1], key, place / previous[0].value)
            elif key.value in values:
                message = _("This key is already on line %d.") % (place / key.value).line
                self.problems.append((place / key.value).on_line(line).says(message))
            else:
                self.lines[(place / key.value).path] = line
                values[key.value] = self.value(item, place / key.value)
                previous = key, item
        return values

    def _sequence(self, node: yaml.Node, place: Place) -> list[Any]:
        for first, second in pairwise(node.value):
            if _is_split_number(first, second):
                self._refuse_comma(first, second, place)
        for index, item in enumerate(node.value):
            self.lines[(place / index).path] = item.start_mark.line + 1
        return [self.value(item, place / index) for index, item in enumerate(node.value)]

    def _scalar(self, node: yaml.Node, place: Place) -> Any:
        text = node.value
        if _UNSTORABLE.search(text):
            self.problems.append(place.says(_("An escape names no character.")))
            return _UNSTORABLE.sub("?", text)
        if node.tag != _UNQUOTED:
            return text
        if not text:
            # A forgotten `approvers:` must not read as "the requester confirms".
            self.problems.append(place.says(_("Give it a value, or remove it.")))
            return None
        if _NUMBER.fullmatch(text):
            return Number(text) if "." in text else int(text)
        return _WORDS.get(text.lower(), text)

    def _refuse_comma(self, first: yaml.Node, second: yaml.Node, place: Place) -> None:
        message = _(
            "“%s” is ambiguous. Write a number without commas, such as 10000.50, "
            "or put a space after the comma between two values."
        )
        self.problems.append(place.says(message % f"{first.value},{second.value}"))


def _is_split_number(first: yaml.Node, second: yaml.Node) -> bool:
    """Inside brackets, YAML reads 10,000 as the two values 10 and 000."""
    return (
        first.tag == second.tag == _UNQUOTED
        and second.start_mark.index == first.end_mark.index + 1
        and bool(_SPLIT_NUMBER.fullmatch(f"{first.value},{second.value}"))
    )


def _too_large(name: str) -> TooLarge:
    message = _(
        "It may hold %(values)d values, nested %(depth)d deep. Aliases may repeat %(repeats)d."
    )
    limits = {"values": MAX_VALUES, "depth": MAX_DEPTH, "repeats": MAX_REPEATS}
    return TooLarge(Place(name).says(message % limits))
