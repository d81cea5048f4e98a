"""A rule's conditions as one form field, with a row of controls for each."""

from dataclasses import dataclass, field
from typing import Any

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import pgettext
from unfold.widgets import (
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from agents.admin.business.picking import TickBoxes, code_for, is_short, offered, summary
from agents.admin.rules.numbers import read_number
from agents.admin.rules.schema import Kind, as_text, choice_label, path_label
from agents.admin.rules.subjects import Subjects
from agents.business.live import Values
from agents.rules.conditions import ORDERINGS, Condition, Op, Over, names_fact
from agents.rules.context import BATCH, FACTS
from agents.rules.fields import EACH
from config.core.checking import fault_message
from config.core.text import lines_of

MAX_CONDITIONS = 20
MAX_VALUE_LENGTH = 100_000
MAX_FACTS_HINTED = 5

_EQUALITIES = [Op.EQ, Op.NE]
_LISTS = [Op.IN, Op.NOT_IN]


@dataclass(frozen=True)
class Row:
    """A condition as it stands in the form: all text, and maybe not complete."""

    key: str = field(compare=False)
    path: str
    over: str
    op: str
    value: str

    @classmethod
    def showing(cls, key: str, condition: Condition) -> "Row":
        value = _tidy("\n".join(_values_by_text(condition)))
        return cls(key, condition.field, condition.over.value, condition.op.value, value)

    def __str__(self) -> str:
        over = dict(Over.choices).get(self.over, "") if EACH in self.path else ""
        words = (path_label(self.path), over, dict(Op.choices).get(self.op, ""), self.value)
        return " ".join(str(word) for word in words if word)


@dataclass(frozen=True)
class Rows:
    """The field's value. The optimistic lock compares and shows it as text."""

    rows: tuple[Row, ...]

    def __str__(self) -> str:
        return "; ".join(map(str, self.rows))


def _tidy(text: str) -> str:
    return "\n".join(lines_of(text))


def _values_by_text(condition: Condition) -> dict[str, Any]:
    return {" ".join(as_text(value).splitlines()).strip(): value for value in condition.values}


class ConditionRows(forms.Widget):
    """The controls that fit each row's field. What is stored stays on offer, even if it does not
    fit: a bundle can say more than this form would, and saving must not change it."""

    def __init__(self, subjects: Subjects, stored: list[dict[str, Any]]) -> None:
        super().__init__()
        self.subjects, self.root, self.offered = subjects, subjects.root, subjects.paths
        self.stored = {str(key): Condition(**each) for key, each in enumerate(stored)}
        self.stored_rows = Rows(tuple(Row.showing(*each) for each in self.stored.items()))
        self.problems: dict[str, str] = {}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Rows:
        if name in data:  # The optimistic lock has put in what the other person saved.
            return self.stored_rows
        rows = []
        for key in data.getlist(f"{name}-key")[: MAX_CONDITIONS + 1]:
            path, over, op = (data.get(f"{name}-{key}-{p}", "") for p in ("field", "over", "op"))
            value = "\n".join(data.getlist(f"{name}-{key}-value"))  # Tick boxes send several.
            over = (over or Over.ANY) if EACH in path else Over.ANY
            rows.append(Row(key, path, over, op, _tidy(value)))
        return Rows(tuple(rows))

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False  # No rows means no conditions.

    def stored_for(self, row: Row) -> Condition | None:
        stored = self.stored.get(row.key)
        return stored if stored and stored.field == row.path else None

    def overs_for(self, row: Row) -> list[Over]:
        stored = self.stored_for(row)
        adds_up = self.root.at(row.path).can_hold_an_amount or (stored and stored.over is Over.SUM)
        return list(Over) if adds_up else [Over.ANY, Over.ALL]

    def ops_for(self, row: Row) -> list[Op]:
        shape, stored = self.root.at(row.path), self.stored_for(row)
        if row.over == Over.SUM:
            return list(ORDERINGS)
        if shape.kind is Kind.YES_NO:
            ops = _EQUALITIES
        elif shape.kind is Kind.NUMBER:
            ops = [*ORDERINGS, *_EQUALITIES, *_LISTS]
        elif shape.choices:
            ops = [*_EQUALITIES, *_LISTS]
        else:
            ops = [*_EQUALITIES, *_LISTS, Op.CONTAINS, *ORDERINGS]
        return [*ops, stored.op] if stored and stored.op not in ops else ops

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        rows = [
            (row.key, self._controls(f"{name}-{row.key}", row), self.problems.get(row.key))
            for row in value.rows
        ]
        context = {"name": name, "rows": rows, "can_add": len(rows) < MAX_CONDITIONS}
        return render_to_string("agents/rules/conditions.html", context)

    def _controls(self, prefix: str, row: Row) -> list[dict[str, str]]:
        def control(part: str, label: str, widget: Any, value: str, hint: str = "") -> dict:
            name = f"{prefix}-{part}"
            html = widget.render(name, value, {"id": f"id_{name}"})
            return {"part": part, "id": f"id_{name}", "label": label, "html": html, "hint": hint}

        paths = [(path, self.subjects.label(path)) for path in self.offered]
        if row.path not in self.offered and self.stored_for(row):
            paths.append((row.path, self.subjects.label(row.path)))
        controls = [control("field", _("Field"), _select(paths), row.path)]
        if row.path not in dict(paths):
            return controls
        if EACH in row.path:
            overs = [(over.value, over.label) for over in self.overs_for(row)]
            controls.append(control("over", _("Look at"), _select(overs), row.over))
        ops = [(op.value, op.label) for op in self.ops_for(row)]
        controls.append(control("op", _("Comparison"), _select(ops), row.op))
        widget, hint = self._value_widget(row)
        facts = [path for path in self.offered if names_fact(path) and path != row.path]
        if facts and isinstance(widget, UnfoldAdminTextInputWidget):
            or_a_fact = _("Or a fact: %s") % ", ".join(facts[:MAX_FACTS_HINTED])
            hint = f"{hint} {or_a_fact}".strip()
        return [*controls, control("value", _("Value"), widget, row.value, hint)]

    def _value_widget(self, row: Row) -> tuple[forms.Widget, str]:
        shape, stored = self.root.at(row.path), self.stored_for(row)
        if values := self.values_for(row):
            return _picker(values, row, list(_values_by_text(stored)) if stored else [])
        if row.op in _LISTS:
            known = ", ".join(list(shape.choices)[:20])
            hint = _("One per line, from: %s") % known if known else _("One per line.")
            return UnfoldAdminTextareaWidget({"rows": 3}), hint
        if "\n" in row.value:  # A one-line input would run the lines together.
            return UnfoldAdminTextareaWidget({"rows": 3}), ""
        if row.op in ORDERINGS or (shape.kind is Kind.NUMBER and not shape.choices):
            widget = UnfoldAdminTextInputWidget({"placeholder": _("such as 10000.50")})
            is_of_batch = row.path.startswith(BATCH)
            return widget, _("A call on its own counts as a batch of one.") if is_of_batch else ""
        if shape.choices and row.op != Op.CONTAINS:
            choices = shape.choices | (_values_by_text(stored) if stored else {})
            return _select([(text, choice_label(each)) for text, each in choices.items()]), ""
        hint = _("For yes or no, write true or false.") if row.path.startswith(FACTS) else ""
        return UnfoldAdminTextInputWidget(), hint

    def values_for(self, row: Row) -> Values | None:
        """If the row compares a declared argument with whole codes."""
        compares_codes = row.op in ("", *_EQUALITIES, *_LISTS)
        return self.subjects.values_for(row.path) if compares_codes else None


def _picker(values: Values, row: Row, kept: list[str]) -> tuple[forms.Widget, str]:
    lines = row.value.splitlines()
    if is_short(values):
        choices = offered(values, kept)
        return TickBoxes(choices=choices) if row.op in _LISTS else _select(choices), ""
    now = summary(values, [line for line in lines if line in values.labels])
    if row.op in _LISTS or len(lines) > 1:
        return UnfoldAdminTextareaWidget({"rows": 3}), now or _("One code or label per line.")
    return UnfoldAdminTextInputWidget(), now or _("A code or a label. Type a part to get hints.")


def _select(choices: list[Any]) -> forms.Widget:
    # With an empty choice first, a value that no longer fits is asked for again, not replaced.
    return UnfoldAdminSelectWidget({"data-redraws": True}, [("", _("Choose…")), *choices])


class ConditionsField(forms.Field):
    widget: Any

    def __init__(self, subjects: Subjects, stored: list[dict[str, Any]]) -> None:
        super().__init__(
            label=pgettext("a rule's conditions", "When"),
            required=False,
            widget=ConditionRows(subjects, stored),
        )
        self._as_stored = stored

    def prepare_value(self, value: Any) -> Rows:
        return value if isinstance(value, Rows) else self.widget.stored_rows

    def has_changed(self, initial: Any, data: Any) -> bool:
        return data != self.widget.stored_rows

    def clean(self, value: Rows) -> list[dict[str, Any]]:
        if len(value.rows) > MAX_CONDITIONS:
            raise ValidationError(_("A rule can have up to %d conditions.") % MAX_CONDITIONS)
        conditions, problems = [], self.widget.problems
        for row in value.rows:
            try:
                conditions.append(self._read(row))
            except ValidationError as error:
                problems[row.key] = error.messages[0]
        if problems:
            raise ValidationError(list(dict.fromkeys(problems.values())))
        return conditions

    def _read(self, row: Row) -> dict[str, Any]:
        rows: ConditionRows = self.widget
        stored = rows.stored_for(row)
        if stored and row == Row.showing(row.key, stored):
            return self._as_stored[int(row.key)]
        if row.path not in rows.offered and not stored:
            raise ValidationError(_("Choose a field, or remove the condition."))
        if row.over not in rows.overs_for(row):
            raise ValidationError(_("Choose which items of the list to look at."))
        if row.op not in rows.ops_for(row):
            raise ValidationError(_("Choose a comparison."))
        values = self._values(row, _values_by_text(stored) if stored else {})
        value = values if row.op in _LISTS else values[0]
        stated = {"field": row.path, "op": row.op, "value": value, "over": row.over}
        try:
            return Condition.model_validate(stated).model_dump()
        except pydantic.ValidationError as error:
            raise ValidationError(fault_message(error.errors()[0])) from None

    def _values(self, row: Row, kept: dict[str, Any]) -> list[Any]:
        if len(row.value) > MAX_VALUE_LENGTH:
            raise ValidationError(_("A value can have up to %d characters.") % MAX_VALUE_LENGTH)
        lines = row.value.splitlines()
        if not lines:
            raise ValidationError(_("Enter a value."))
        if len(lines) > 1 and row.op not in _LISTS:
            raise ValidationError(_("This comparison takes one value. Remove the other lines."))
        if names_fact(lines[0]):
            if lines[0] not in self.widget.offered:
                raise ValidationError(_("This tool has no fact “%s”.") % lines[0][:100])
            return list(lines)
        if row.op in ORDERINGS:
            return [read_number(lines[0])]
        return [kept[line] if line in kept else self._value(row, line) for line in lines]

    def _value(self, row: Row, text: str) -> Any:
        subjects: Subjects = self.widget.subjects
        if values := self.widget.values_for(row):
            return subjects.read_code(row.path, code_for(values, text))
        return subjects.read(row.path, text)
