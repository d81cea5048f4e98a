"""A designed form as a Django form: the same checks for the chat page and for programs."""

import uuid
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.business.live import Reach, Values, live_kind, scopes_of
from agents.knowledge.tables.amounts import read_amount
from agents.models.business import value_in_words
from agents.pages.components import MAX_TEXT_LENGTH, Form, FormField
from config.accounts.caller import Caller
from config.core.console.forms import MultilineField

MAX_LISTED = 200
"""More values than this are searched for instead."""

_WITH_THREE_DECIMALS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}
_SIGNS = {"$": {"AUD", "CAD", "HKD", "MXN", "NZD", "SGD", "TWD", "USD"}, "¥": {"CNY", "JPY", "RMB"}}

ReachOf = Callable[[str], Reach]
NameOfFile = Callable[[uuid.UUID], str | None]


def reach_for(agent_id: int, caller: Caller, stamp: uuid.UUID) -> ReachOf:
    def reach_of(kind_name: str) -> Reach:
        if kind := live_kind(stamp, kind_name):
            return kind.reach(scopes_of(stamp, agent_id).get(kind_name), caller.id, caller.groups)
        return Reach(Values({}), None, [])

    return reach_of


class MoneyField(forms.CharField):
    """Gives the amount in plain digits, with its currency if it has one."""

    def __init__(self, designed: FormField, **options: Any) -> None:
        super().__init__(max_length=80, **options)
        self.currency, (self.low, self.high) = designed.currency, designed.bounds
        self.widget.attrs |= {"inputmode": "decimal", "autocomplete": "off"}

    def clean(self, value: Any) -> str:
        if not (typed := super().clean(value)):
            return ""
        digits, unit = self._read(typed)
        if self.low is not None and Decimal(digits) < self.low:
            raise ValidationError(_("The least is %s.") % f"{self.low:f}")
        if self.high is not None and Decimal(digits) > self.high:
            raise ValidationError(_("The most is %s.") % f"{self.high:f}")
        return f"{digits} {self.currency or unit}".strip()

    def _read(self, typed: str) -> tuple[str, str]:
        amount = read_amount(typed.removesuffix(self.currency).removeprefix(self.currency).strip())
        if amount is None or amount.unit == "%":
            raise ValidationError(_("Write an amount, such as 1200.50."))
        unit, currency = amount.unit, self.currency.upper()
        if unit and currency and currency not in {unit, *_SIGNS.get(unit, ())}:
            raise ValidationError(_("This amount is in %s.") % self.currency)
        with_point, with_comma = amount.with_point, amount.with_comma
        # 1,200 is hardly ever 1.2, while 1.200 is a thousand times more in much of the world.
        in_doubt = with_point and with_comma and Decimal(with_point) != Decimal(with_comma)
        if in_doubt and ("." in typed) != (currency in _WITH_THREE_DECIMALS):
            readings = {"one": with_point, "other": with_comma}
            message = _(
                "This could be %(one)s or %(other)s. Leave out the thousands mark, or add a 0."
            )
            raise ValidationError(message % readings)
        return with_point or with_comma or "", unit


class ObjectField(forms.CharField):
    """Gives the value's code with its label. It never tells of one beyond the person's reach."""

    def __init__(self, reach: Reach, **options: Any) -> None:
        self.reach = reach
        first = list(islice(reach, MAX_LISTED + 1))
        self.is_searched = len(first) > MAX_LISTED
        if not self.is_searched:
            listed = [(code, self.in_words(code)) for code in first]
            options["widget"] = forms.Select(choices=[("", "—"), *listed])
        super().__init__(**options)

    def in_words(self, code: str) -> str:
        return value_in_words(code, self.reach.values.labels[code])

    def code_of(self, text: str) -> str | None:
        if text in self.reach:
            return text
        alike = [code for code in self.reach.values.resembling(text) if code in self.reach]
        return alike[0] if len(alike) == 1 else None

    def prepare_value(self, value: Any) -> Any:
        return value and (self.code_of(value) or value)

    def clean(self, value: Any) -> str:
        if not (typed := super().clean(value)):
            return ""
        if code := self.code_of(typed):
            return self.in_words(code)
        raise ValidationError(_("Choose one of the values that you may use with this agent."))


class UploadField(forms.UUIDField):
    widget = forms.HiddenInput

    def __init__(self, name_of_file: NameOfFile, **options: Any) -> None:
        super().__init__(**options)
        self.name_of_file, self.file_name = name_of_file, ""
        self.error_messages["invalid"] = _("You have no such file. Attach it again.")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and (name := self.name_of_file(value)) is None:
            raise ValidationError(self.error_messages["invalid"])
        self.file_name = name or "" if value else ""


class DayField(forms.DateField):
    def __init__(self, designed: FormField, **options: Any) -> None:
        self.low, self.high = designed.bounds
        limits = {name: str(day) for name, day in [("min", self.low), ("max", self.high)] if day}
        widget = forms.DateInput({"type": "date", **limits})
        super().__init__(input_formats=["%Y-%m-%d"], widget=widget, **options)
        self.error_messages["invalid"] = _("Write a date, such as 2027-01-31.")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and self.low and value < self.low:
            raise ValidationError(_("The earliest is %s.") % self.low.isoformat())
        if value and self.high and value > self.high:
            raise ValidationError(_("The latest is %s.") % self.high.isoformat())


class PageForm(forms.Form):
    def __init__(
        self,
        designed: Form,
        *,
        reach_of: ReachOf,
        name_of_file: NameOfFile,
        data: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(data, **options)
        self.designed = designed
        for field in designed.fields:
            self.fields[field.name] = _field_for(field, reach_of, name_of_file)

    @property
    def file_ids(self) -> tuple[uuid.UUID, ...]:
        given = (self.cleaned_data[f.name] for f in self.designed.fields if f.type == "file")
        return tuple(dict.fromkeys(filter(None, given)))

    def as_message(self) -> str:
        lines = []
        for name, field in self.fields.items():
            if value := self.cleaned_data[name]:
                text = field.file_name if isinstance(field, UploadField) else str(value)
                lines.append(f"{field.label}: " + "\n  ".join(text.splitlines()))
        opening = self.designed.prompt or self.designed.title
        return "\n\n".join(filter(None, [opening, "\n".join(lines)]))


def _field_for(field: FormField, reach_of: ReachOf, name_of_file: NameOfFile) -> forms.Field:
    common: dict[str, Any] = {"label": field.label, "required": field.required}
    match field.type:
        case "money":
            return MoneyField(field, **common)
        case "date":
            return DayField(field, **common)
        case "choice":
            return forms.ChoiceField(
                choices=[("", "—"), *((c, c) for c in field.choices)], **common
            )
        case "object":
            return ObjectField(reach_of(field.object_kind), **common)
        case "file":
            return UploadField(name_of_file, **common)
    shortest, longest = field.bounds
    return MultilineField(
        min_length=shortest,
        max_length=MAX_TEXT_LENGTH if longest is None else longest,
        widget=forms.Textarea({"rows": 3}) if field.multiline else forms.TextInput(),
        **common,
    )
