"""A sample call, as a form made from its tool's schema."""

from dataclasses import dataclass, field
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _
from unfold.widgets import (
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from agents.admin.business.picking import is_short, offered
from agents.admin.rules.schema import Kind, Shape, choice_label
from agents.admin.rules.subjects import Subjects
from agents.arguments import MAX_ARGUMENT_DEPTH, MAX_ARGUMENT_LENGTH
from agents.business.live import Values
from agents.rules.fields import EACH, MISSING
from config.core import exact_json

# Past these, a group or a list is asked for as JSON: a schema can refer to itself.
MAX_DEPTH = 5
MAX_PARTS = 400
MAX_ITEMS = 50

_PLAIN = (Kind.TEXT, Kind.NUMBER, Kind.TEXT_OR_NUMBER)


@dataclass
class Part:
    """An input, a group of named parts, or a list of them."""

    name: str
    label: str
    shape: Shape
    is_required: bool
    key: str = ""
    """Of an item in its list."""
    control: str = ""
    is_json: bool = False
    is_list: bool = False
    values: Values | None = None
    """Of an argument that is declared to be of a kind."""
    parts: list["Part"] = field(default_factory=list)

    @property
    def can_grow(self) -> bool:
        return len(self.parts) < MAX_ITEMS


class Sample:
    """`arguments` is what was filled in. It can be tried unless there are `problems`."""

    def __init__(
        self, schema: dict[str, Any], data: QueryDict, prefix: str, subjects: Subjects | None = None
    ) -> None:
        self._data, self._count, self._subjects = data, 0, subjects
        self.problems: list[str] = []
        self.root = self._part(prefix, _("Arguments"), Shape(schema), is_required=False, depth=0)
        arguments = self._read(self.root, "")
        self.arguments = {} if arguments is MISSING else arguments
        if not isinstance(self.arguments, dict):
            self.problems.append(_("The arguments must be a JSON object."))
        elif missing := [
            part.label
            for part in self.root.parts
            if part.is_required and part.label not in self.arguments
        ]:
            self.problems.append(_("Fill in: %s.") % ", ".join(missing))

    def _part(
        self, name: str, label: str, shape: Shape, *, is_required: bool, depth: int, path: str = ""
    ) -> Part:
        self._count += 1
        part = Part(name, label, shape, is_required)
        has_room = depth < MAX_DEPTH and self._count < MAX_PARTS
        if has_room and shape.types <= {"object"} and shape.has_fixed_fields:
            part.parts = [
                self._part(
                    f"{name}-{place}",
                    child,
                    shape.child(child),
                    is_required=shape.requires(child),
                    depth=depth + 1,
                    path=f"{path}.{child}" if path else child,
                )
                for place, child in enumerate(shape.names)
            ]
        elif has_room and depth and shape.kind is Kind.LIST:
            part.is_list = True
            # The list's own name comes back once it has been drawn.
            keys = self._data.getlist(f"{name}-key") if name in self._data else ["0"]
            for number, key in enumerate(keys[:MAX_ITEMS], start=1):
                title = _("Item %d") % number
                item = self._part(
                    f"{name}-{key}",
                    title,
                    shape.item,
                    is_required=False,
                    depth=depth + 1,
                    path=path + EACH,
                )
                item.key = key
                part.parts.append(item)
        else:
            part.is_json = not depth or not (shape.choices or shape.kind in _PLAIN)
            part.values = self._subjects.values_for(path) if self._subjects else None
            part.control = _widget(part).render(name, self._data.get(name), {"id": f"id_{name}"})
        return part

    def _read(self, part: Part, place: str) -> Any:
        """MISSING for what was left empty."""
        if part.control:
            try:
                return _value(part, self._data.get(part.name, ""))
            except ValidationError as error:
                self.problems.append(f"{place or part.label}: {error.messages[0]}")
                return None
        read = {each.label: self._read(each, _below(place, each)) for each in part.parts}
        filled = {label: value for label, value in read.items() if value is not MISSING}
        if not filled:
            return MISSING
        for each in part.parts:
            if each.is_required and each.label not in filled and not each.control:
                filled[each.label] = [] if each.is_list else {}
        return list(filled.values()) if part.is_list else filled


def _below(place: str, part: Part) -> str:
    return f"{place} → {part.label}" if place else part.label


def _widget(part: Part) -> forms.Widget:
    if part.is_json:
        return UnfoldAdminTextareaWidget({"rows": 3, "spellcheck": "false"})
    if part.values and is_short(part.values):
        return UnfoldAdminSelectWidget(choices=[("", _("Not given")), *offered(part.values)])
    if choices := part.shape.choices:
        labelled = [(text, choice_label(value)) for text, value in choices.items()]
        return UnfoldAdminSelectWidget(choices=[("", _("Not given")), *labelled])
    return UnfoldAdminTextInputWidget({"autocomplete": "off"})


def _value(part: Part, text: str) -> Any:
    if not text.strip():
        return MISSING
    if len(text) > MAX_ARGUMENT_LENGTH:
        raise ValidationError(_("A value can have up to %d characters.") % MAX_ARGUMENT_LENGTH)
    if not part.is_json:
        is_code = part.values and part.shape.kind is not Kind.NUMBER
        return text if is_code else part.shape.read(text)
    try:
        value = exact_json.loads(text)
    except ValueError as error:
        raise ValidationError(_("This is not valid JSON (%s).") % error) from None
    if exact_json.depth(value) > MAX_ARGUMENT_DEPTH:
        raise ValidationError(_("This is nested more than %d deep.") % MAX_ARGUMENT_DEPTH)
    return value
