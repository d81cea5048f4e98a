"""A trigger in the console. A schedule is chosen from presets, or written in cron."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from config.accounts.middleware import known_time_zones
from config.core.console.forms import MultilineField
from config.core.console.locking import LockedForm
from sessions.models import Trigger
from sessions.triggers.schedules import LAST_DAY_OF_EVERY_MONTH, Preset, Repeat

_Select = widgets.UnfoldAdminSelectWidget


class TimeInput(widgets.UnfoldAdminTextInputWidget):
    input_type = "time"


class WebhookForm(LockedForm):
    class Meta:
        model = Trigger
        fields: tuple[str, ...] = ("name", "message", "notify")
        field_classes = {"message": MultilineField}
        widgets = {
            "name": widgets.UnfoldAdminTextInputWidget,
            "message": widgets.UnfoldAdminTextareaWidget(attrs={"rows": 5}),
            "notify": _Select,
            "cron": widgets.UnfoldAdminTextInputWidget,
        }


class ScheduleForm(WebhookForm):
    repeat = forms.ChoiceField(label=_("Repeat"), choices=Repeat.choices, widget=_Select)
    weekday = forms.TypedChoiceField(
        label=_("Weekday"),
        choices=[(number + 1, name) for number, name in WEEKDAYS.items()],
        coerce=int,
        widget=_Select,
    )
    day = forms.TypedChoiceField(
        label=_("Day of the month"),
        choices=[(day, str(day)) for day in range(1, LAST_DAY_OF_EVERY_MONTH + 1)],
        coerce=int,
        widget=_Select,
    )
    at = forms.TimeField(label=_("Time"), required=False, widget=TimeInput)
    time_zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=lambda: [(name, name.replace("_", " ")) for name in sorted(known_time_zones())],
        widget=_Select,
    )

    class Meta(WebhookForm.Meta):
        fields = (*WebhookForm.Meta.fields, "cron", "time_zone", "may_overlap")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        preset = Preset.of(self.instance.cron) if self.instance.pk else Preset(Repeat.WEEKDAYS)
        self.initial = {**self.initial, **asdict(preset), "at": f"{preset.at:%H:%M}"}
        self.initial["time_zone"] = self.instance.time_zone or timezone.get_current_timezone_name()

    def clean(self) -> dict[str, Any]:
        super().clean()
        values = self.cleaned_data
        repeat = values.get("repeat")
        needed = "cron" if repeat == Repeat.CRON else "at"
        if repeat != Repeat.HOURLY and not values.get(needed) and needed not in self.errors:
            self.add_error(needed, forms.Field.default_error_messages["required"])
        if repeat != Repeat.CRON:
            self.errors.pop("cron", None)  # It is hidden, and what it holds is not used.
            parts = {name: values[name] for name in ("at", "weekday", "day") if values.get(name)}
            values["cron"] = Preset(Repeat(repeat), **parts).cron if repeat else ""
        return values

    def chosen_schedule(self) -> Trigger | None:
        """What the form says now, whatever else is still missing from it."""
        if self.is_bound and self.errors.keys() & {"repeat", "at", "cron", "time_zone"}:
            return None
        values = self.cleaned_data if self.is_bound else self.initial
        cron = values["cron"] or Preset(Repeat.WEEKDAYS).cron
        return Trigger(kind=Trigger.Kind.SCHEDULE, cron=cron, time_zone=values["time_zone"])
