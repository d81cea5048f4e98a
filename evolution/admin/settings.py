"""The page of an agent's evaluation settings."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminSelectWidget

from agents.admin.history import PARTS_IN_OTHER_APPS
from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.console.forms import VersionedForm
from config.core.errors import Forbidden, Invalid
from evolution.access import may_evaluate, require_evaluator
from evolution.admin.frame import quality_page
from evolution.judging.rubric import DIMENSIONS, LABELS, Weights
from evolution.judging.scores import weights_for
from evolution.judging.settings import JUDGES, SettingsChange, change_settings, locked_settings
from evolution.models import EvalSettings

PARTS_IN_OTHER_APPS.append(EvalSettings)

SHARES = [
    "online_percent",
    "online_per_day",
    "finding_percent",
    "samples_per_week",
    "hidden_percent",
]


class SettingsForm(VersionedForm):
    class Meta:
        model = EvalSettings
        fields = [*JUDGES, "requires_no_regression", *SHARES]
        widgets = {
            **dict.fromkeys(JUDGES, UnfoldAdminSelectWidget),
            **dict.fromkeys(SHARES, UnfoldAdminIntegerFieldWidget),
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        settings, agent = self.instance, self.instance.agent
        bound = [binding.skill.name for binding in agent.skill_bindings.select_related("skill")]
        of_cases = agent.eval_cases.exclude(tier="hidden").values_list("skill", flat=True)
        self.skills = sorted({"", *bound, *of_cases, *settings.weights})
        self.weights: dict[str, Weights] = {}
        for skill in self.skills:
            cases = skill or _("All other cases")
            is_set = not skill or skill in settings.weights
            for name, share in weights_for(settings, skill):
                label = f"{cases}: {LABELS[name]}"
                self.fields[f"{name}-{skill}"] = forms.IntegerField(
                    label=label,
                    min_value=0,
                    max_value=100,
                    required=not skill,
                    initial=int(share * 100) if is_set else None,
                    widget=UnfoldAdminIntegerFieldWidget({"aria-label": label}),
                )

    def rows_of_weights(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [(skill, [self[f"{name}-{skill}"] for name in DIMENSIONS]) for skill in self.skills]

    def shares(self) -> list[forms.BoundField]:
        return [self[name] for name in SHARES]

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        for skill in self.skills:
            percents = {name: values.get(f"{name}-{skill}") for name in DIMENSIONS}
            if set(percents.values()) == {None}:
                continue
            if (total := sum(filter(None, percents.values()))) == 100:
                shares = {name: Decimal(percent or 0) / 100 for name, percent in percents.items()}
                self.weights[skill] = Weights(**shares)
            else:
                self.add_error(f"{DIMENSIONS[0]}-{skill}", _("They add up to %d, not 100.") % total)
        return values

    def as_change(self) -> SettingsChange:
        values = {name: self.cleaned_data[name] for name in self.Meta.fields}
        judges = {name: values[name] and values[name].name for name in JUDGES}
        return SettingsChange(**values | judges, weights=self.weights)


@quality_page("settings", "eval_settings", tab=Tab(Section.TEST, _("Settings"), 50))
def settings_page(request: HttpRequest, agent: Agent) -> HttpResponse:
    actor = Caller.of(request.user)
    if request.method == "POST":
        require_evaluator(agent, actor)
        with transaction.atomic():
            form = SettingsForm(request.POST, instance=locked_settings(agent))
            if form.is_valid():
                try:
                    change_settings(agent, form.as_change(), actor=actor)
                except (Forbidden, Invalid) as refusal:
                    form.add_error(refusal.field, refusal.message)
        if not form.errors:
            messages.success(request, _("The settings are saved."))
            return redirect(request.path)
    else:
        form = SettingsForm(instance=EvalSettings.of(agent))
    context = {
        "title": _("Evaluation settings"),
        "form": form,
        "dimensions": [LABELS[name] for name in DIMENSIONS],
        "may_change": may_evaluate(agent, actor),
    }
    return render_agent_page(request, agent, "evolution/judging/settings.html", context)
