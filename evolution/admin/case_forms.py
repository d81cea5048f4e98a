from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from config.core.console.forms import MultilineField, VersionedForm
from config.core.errors import Invalid
from evolution.datasets.typed_checks import Typed, as_check
from evolution.evaluation.shapes import Check
from evolution.models import EvalCase, EvalSettings
from sessions.admin.fields import choice
from sessions.engine.starting import MAX_MESSAGE_LENGTH

KINDS = [
    ("contains", _("The answer contains")),
    ("number", _("The answer has the number")),
    ("tool_called", _("This tool is called")),
    ("tool_not_called", _("This tool is not called")),
    ("approval_requested", _("Approval is requested for")),
    ("json_schema", _("The answer fits this JSON Schema")),
]


def _text(label: Any, rows: int, help_text: Any = "") -> MultilineField:
    return MultilineField(
        label=label,
        help_text=help_text,
        required=False,
        max_length=MAX_MESSAGE_LENGTH,
        widget=UnfoldAdminTextareaWidget({"rows": rows, "aria-label": label}),
    )


def _label(label: Any, length: int) -> forms.CharField:
    widget = UnfoldAdminTextInputWidget
    return forms.CharField(label=label, required=False, max_length=length, widget=widget)


class CaseForm(forms.Form):
    input = _text(_("What the user asks"), 3)
    expected = _text(_("What a good answer says or does"), 2, _("In words, for the judge."))
    tier = choice(_("Tier"), EvalCase.Tier.choices, required=True)
    tier.help_text = _("Only core cases are run at every publish.")
    skill = _label(_("Skill"), 100)
    intent = _label(_("Intent"), 300)
    revision = forms.CharField(required=False, widget=forms.HiddenInput)


class CheckForm(forms.Form):
    kind = choice(_("Check"), KINDS, required=True)
    value = _text(_("Text, number or tool"), 1)
    detail = _text(_("Tolerance or arguments"), 1)

    check: Check | None = None

    def clean(self) -> None:
        typed = Typed(*(self.cleaned_data.get(name, "") for name in Typed._fields))
        if typed.kind and (typed.value or typed.detail):
            try:
                self.check = as_check(typed)
            except Invalid as fault:
                self.add_error(fault.field, fault.message)


CheckForms = forms.formset_factory(CheckForm, extra=3, max_num=50, validate_max=True)


class ImportForm(forms.Form):
    tier = choice(_("Tier, for rows that name none"), EvalCase.Tier.choices, required=True)


class SamplingForm(VersionedForm):
    class Meta:
        model = EvalSettings
        fields = ["finding_percent", "samples_per_week", "hidden_percent"]
        widgets = dict.fromkeys(fields, UnfoldAdminIntegerFieldWidget)
