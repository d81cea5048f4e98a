"""The Simulator tab: what the gate says to a sample call, in the draft and in the live version."""

import hashlib
from decimal import Decimal
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.rules.forms import AmountField
from agents.admin.rules.listing import mode_badge
from agents.admin.rules.sample import Sample
from agents.admin.rules.schema import path_label
from agents.drafts import snapshot_draft
from agents.gate import Decision, History
from agents.models import Agent
from agents.rules.waits import wait_in_words
from agents.simulation import BEFORE_THE_GATE, Simulation
from agents.snapshot import Snapshot

LAYERS = {
    BEFORE_THE_GATE: _("The check that the call fits one of the agent's tools"),
    1: _("A stop switch, a cap or another hard stop"),
    2: _("A floor: a catalogue rule or a recent equal write"),
    3: _("The agent's rules"),
    4: _("The agent's setting for the tool"),
    5: _("The tool's effect"),
}


def _name_for(text: str) -> str:
    """For the inputs of one tool or cap, so that what was typed never lands in another's."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class SituationForm(forms.Form):
    """The tool, and what earlier calls to suppose."""

    tool = forms.ChoiceField(
        label=_("Tool"), widget=UnfoldAdminSelectWidget({"data-redraws": True})
    )
    sent_recently = forms.BooleanField(
        label=_("An equal write was sent in the last 24 hours"), required=False
    )
    still_waiting = forms.BooleanField(
        label=_("An equal write is still waiting to be sent"), required=False
    )
    outcome_unknown = forms.BooleanField(
        label=_("An equal write was sent, and its outcome is still unknown"), required=False
    )

    def __init__(self, data: QueryDict, snapshots: list[Snapshot]) -> None:
        super().__init__(data)
        self.pins = {pin.key: pin for snapshot in reversed(snapshots) for pin in snapshot.tools}
        tool: Any = self.fields["tool"]
        tool.choices = [("", _("Choose…")), *((key, key) for key in sorted(self.pins))]
        caps = [cap for each in snapshots for cap in each.caps if cap.tool == data.get("tool")]
        self._capped = {f"used-{_name_for(cap.tool + cap.field)}": cap.field for cap in caps}
        for name, path in self._capped.items():
            label = _("Sum of %s so far today") % path_label(path)
            self.fields[name] = AmountField(
                label=label if path else _("Calls so far today"), required=False
            )

    def cap_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._capped]

    def history(self) -> History:
        values = self.cleaned_data
        used = {path: Decimal(values[name] or 0).copy_abs() for name, path in self._capped.items()}
        return History(
            equal_write_unknown=values["outcome_unknown"],
            equal_write_sent_recently=values["sent_recently"],
            equal_write_waiting=values["still_waiting"],
            used_today=used,
        )


@agent_page("simulator", "simulator", tab=_("Simulator"), order=15)
def simulator(request: HttpRequest, agent: Agent) -> HttpResponse:
    versions: dict[Any, Snapshot] = {_("Draft"): snapshot_draft(agent)}
    if live := agent.current_version:
        versions[_("Live version %d") % live.number] = live.snapshot
    data = request.POST if request.method == "POST" else request.GET
    form = SituationForm(data, list(versions.values()))
    context: dict[str, Any] = {"title": _("Simulator"), "form": form}
    if pin := form.pins.get(data.get("tool", "")):
        sample = Sample(pin.input_schema, data, f"call-{_name_for(pin.key)}")
        problems = [*sample.problems, *(e for errors in form.errors.values() for e in errors)]
        context.update(sample=sample, problems=problems)
        if not problems:
            context["outcomes"] = [
                _in_words(
                    title,
                    Simulation(agent, snapshot).decide(pin.key, sample.arguments, form.history()),
                )
                for title, snapshot in versions.items()
            ]
    if "preview" in data:
        return render(request, "agents/rules/simulation.html", context)
    return render_agent_page(request, agent, "agents/simulator.html", context)


def _in_words(title: Any, decision: Decision) -> dict[str, Any]:
    return {
        "title": title,
        "decision": decision,
        "mode": mode_badge(decision.mode),
        "layer": LAYERS[decision.layer],
        "expiry": wait_in_words(decision.demand.expires_in_minutes),
        "signers": [
            (signers, wait_in_words(signers.escalate_after_minutes))
            for signers in decision.demand.signers
        ],
    }
