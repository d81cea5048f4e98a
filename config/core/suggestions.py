"""What was probably meant by a field that does not exist."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from typing import Any, get_args

import pydantic
from django.utils.translation import gettext as _


def instead_of(name: str, known: Collection[str]) -> str:
    """A sentence that begins with a space, or nothing if no name is known."""
    for nearest in difflib.get_close_matches(name[:100], known, n=1, cutoff=0.75):
        return " " + _("Did you mean “%s”?") % nearest
    return " " + _("There are: %s.") % ", ".join(known) if known else ""


def instead_of_extra(shape: type[pydantic.BaseModel], location: Sequence[str | int]) -> str:
    """The same, from the `loc` of pydantic's `extra_forbidden`."""
    fields = _fields_of(shape)
    for part in location[:-1]:
        if part in fields:  # The others are indexes, keys of maps and tags of unions.
            fields = _fields_of(*fields[part])
    name = str(location[-1])
    # It is among them only if it belongs to another member of a union.
    return "" if name in fields else instead_of(name, [str(field) for field in fields])


def _fields_of(*annotations: Any) -> dict[str | int, list[Any]]:
    fields: dict[str | int, list[Any]] = {}
    for shape in _shapes_in(annotations):
        for name, field in shape.model_fields.items():
            fields.setdefault(field.alias or name, []).append(field.annotation)
    return fields


def _shapes_in(annotations: Sequence[Any]) -> Iterator[type[pydantic.BaseModel]]:
    for annotation in annotations:
        if arguments := get_args(annotation):
            yield from _shapes_in(arguments)
        elif isinstance(annotation, type) and issubclass(annotation, pydantic.BaseModel):
            yield annotation
