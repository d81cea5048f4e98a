"""Choosing among a kind's values: from a list while it is short, and by typing after that."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from unfold.widgets import UnfoldAdminTextareaWidget

from agents.business.live import Values
from agents.knowledge.tables.cells import quoted
from agents.models.business import value_in_words
from agents.models.value_choices import MAX_CHOSEN
from config.core.text import lines_of

MAX_OFFERED = 100
MAX_SUGGESTED = 5


def is_short(values: Values) -> bool:
    return len(values.labels) <= MAX_OFFERED


def named(values: Values, code: str) -> str:
    if code in values.retired:
        return _("%s (retired)") % code
    return value_in_words(code, values.labels.get(code, ""))


def offered(values: Values, kept: Iterable[str] = ()) -> list[tuple[str, str]]:
    """By label. What is stored stays on offer, so that saving does not drop it unnoticed."""
    choices = [(code, named(values, code)) for code in dict.fromkeys([*values.labels, *kept])]
    return sorted(choices, key=lambda choice: choice[1].casefold())


def summary(values: Values, codes: list[str], *, shown: int = 8) -> str:
    names = ", ".join(named(values, code) for code in codes[:shown])
    parts = {"names": names, "count": len(codes) - shown}
    return _("%(names)s and %(count)d more") % parts if len(codes) > shown else names


def code_for(values: Values, text: str) -> str:
    """For a code, or for a label that only one value has."""
    if text in values.labels or text in values.retired:
        return text
    near, part = values.resembling(text), text.casefold()
    exact = [code for code in near if values.labels[code].casefold() == part]
    if len(exact) == 1:
        return exact[0]
    containing = (c for c, label in values.labels.items() if part in f"{label} {c}".casefold())
    similar = ", ".join(named(values, code) for code in islice(near or containing, MAX_SUGGESTED))
    message = _("%s is neither a code nor the label of exactly one value.") % quoted(text)
    if similar:
        message += " " + _("Did you mean: %s?") % similar
    raise ValidationError(message)


class TickBoxes(forms.CheckboxSelectMultiple):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        chosen = value.splitlines() if isinstance(value, str) else value or ()
        context = {"name": name, "choices": self.choices, "chosen": chosen, **(attrs or {})}
        return render_to_string("agents/business/tick_boxes.html", context)


class Lines(UnfoldAdminTextareaWidget):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return list(lines_of("\n".join(data.getlist(name))))

    def format_value(self, value: Any) -> str:
        return "\n".join(value or ())


class CodesField(forms.Field):
    def __init__(self, values: Values, stored: list[str]) -> None:
        self.values = values
        if is_short(values) and len(stored) <= MAX_OFFERED:
            widget: forms.Widget = TickBoxes(choices=offered(values, stored))
            hint = "" if values.labels else _("This kind has no values yet.")
        else:
            widget = Lines({"rows": 8})
            hint = _("One code or label per line. You can paste a column from a spreadsheet.")
        super().__init__(label=_("Values"), required=False, widget=widget, help_text=hint)

    def to_python(self, value: Any) -> list[str]:
        if len(value) > MAX_CHOSEN:
            raise ValidationError(_("Choose up to %d values.") % MAX_CHOSEN)
        return sorted({code_for(self.values, text) for text in value})
