"""A candidate's plan as a form, and in words."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import Group
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminTextInputWidget

from agents.candidates import GrayPlan
from config.core.checking import validate
from config.core.errors import Invalid

EVERYONE = "everyone"
KINDS = {
    EVERYONE: _("To everyone, at once"),
    "canary": _("As a canary: a few people first, then more while it goes well"),
    "ab_test": _("As an A/B test: a fixed share of people, until you decide"),
}


class ListField(forms.CharField):
    """Items between commas."""

    widget = UnfoldAdminTextInputWidget

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, tuple) else value

    def to_python(self, value: Any) -> Any:
        items = (super().to_python(self.prepare_value(value)) or "").split(",")
        return tuple(dict.fromkeys(filter(None, map(str.strip, items))))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(self.to_python(initial) != self.to_python(data))


def _number(label: Any, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, required=False, widget=UnfoldAdminIntegerFieldWidget
    )


class PlanForm(forms.Form):
    """A number that is left empty keeps its value."""

    percent = _number(_("Percentage of people"))
    users = ListField(label=_("People"), required=False, help_text=_("Usernames, between commas."))
    environments = ListField(
        label=_("Environments"),
        required=False,
        help_text=format_lazy(_("This one is “{}”."), settings.ENVIRONMENT),
    )
    groups = forms.MultipleChoiceField(
        label=_("Groups"), required=False, widget=forms.CheckboxSelectMultiple
    )
    steps = ListField(label=_("Steps"), required=False, help_text=_("In percent. 100 promotes it."))
    min_users = _number(_("Minimum users in a step"))
    min_runs = _number(_("Minimum runs in a step"))
    min_minutes = _number(_("Minimum minutes in a step"))
    min_success_percent = _number(_("Minimum success, in percent"))
    last_step_waits = forms.BooleanField(label=_("A person takes the last step"), required=False)
    auto_rollback = forms.BooleanField(
        label=_("Roll back automatically if it is worse"), required=False
    )

    def __init__(self, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        names = {*Group.objects.values_list("name", flat=True), *initial["groups"]}
        self.fields["groups"].choices = [(n, n) for n in sorted(names)]  # type: ignore[attr-defined]

    def clean_steps(self) -> list[int]:
        try:
            return [int(step.rstrip("% ")) for step in self.cleaned_data["steps"]]
        except ValueError:
            raise forms.ValidationError(_("Give whole numbers, between commas.")) from None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value is not None}

    def refuse(self, refusal: Invalid) -> None:
        name = (refusal.field or "").removeprefix("gray.").partition(".")[0]
        self.add_error(name if name in self.fields else None, refusal.message)


class NewPlanForm(PlanForm):
    kind = forms.ChoiceField(label=_("How to release it"), required=False, widget=forms.RadioSelect)

    def __init__(self, data: Any, *, only_candidates: bool = False) -> None:
        kinds = [kind for kind in KINDS.items() if not (only_candidates and kind[0] == EVERYONE)]
        super().__init__(data, GrayPlan().model_dump() | {"percent": None, "kind": kinds[0][0]})
        self.fields["kind"].choices = kinds  # type: ignore[attr-defined]
        self.fields["kind"].required = only_candidates
        self.fields["percent"].help_text = _(
            "If empty: 50 in an A/B test; in a canary 5, or 0 if anybody is named."
        )
        self.plan: GrayPlan | None = None

    def clean(self) -> None:
        kind = self.cleaned_data.get("kind")
        if kind in ("", EVERYONE):
            self.errors.clear()  # Those fields are out of sight.
        elif not self.errors:
            try:
                plan = validate(GrayPlan, self.given())
                plan.check_names()
                plan.check_split()
                self.plan = plan
            except Invalid as refusal:
                self.refuse(refusal)


class ChangePlanForm(PlanForm):
    """Only what the person changed is sent on, so a step taken meanwhile is not undone."""

    def __init__(self, data: Any, plan: GrayPlan) -> None:
        super().__init__(data, plan.model_dump() | {"groups": list(plan.groups)})
        for field in self.fields.values():
            field.show_hidden_initial = True
        if plan.kind == "ab_test":
            del self.fields["percent"]
        self.groups_at_opening = data.getlist("initial-groups") if data else plan.groups

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in super().given().items() if name in self.changed_data}


def plan_in_words(plan: GrayPlan, *, share: Any = None) -> Iterator[tuple[Any, Any]]:
    """For `agents/plan.html`. `share` is that of a release that has ended."""
    is_canary = plan.kind == "canary"
    yield _("Kind"), _("Canary") if is_canary else _("A/B test")
    yield _("Share"), share or _share_in_words(plan)
    for name in ("users", "groups", "environments"):
        if named := getattr(plan, name):
            yield PlanForm.base_fields[name].label, ", ".join(named)
    if is_canary and plan.steps:
        steps = ", ".join(f"{step}%" for step in plan.steps)
        yield _("Steps"), steps if plan.percent else _("%s, once the share is above 0") % steps
        needs = _(
            "%(min_users)d users, %(min_runs)d runs, %(min_minutes)d minutes and "
            "%(min_success_percent)d%% success"
        )
        yield _("Each step needs"), needs % dict(plan)
    if is_canary:
        is_automatic = plan.percent and 100 in plan.steps and not plan.last_step_waits
        yield _("Promotion"), _("Automatic") if is_automatic else _("By a person")
    yield _("Rollback"), _("Automatic, if it is worse") if plan.auto_rollback else _("By a person")


def _share_in_words(plan: GrayPlan) -> Any:
    if plan.percent:
        return _("%d%% of people, drawn at random") % plan.percent
    return _("Only those named below") if plan.names_anybody else _("Nobody yet")
