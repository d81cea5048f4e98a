"""The Simulator tab: what the gate says to a sample call, in the draft and in the live version."""

import hashlib
from decimal import Decimal
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.rules.forms import AmountField
from agents.admin.rules.listing import mode_badge
from agents.admin.rules.sample import Sample
from agents.admin.rules.schema import path_label
from agents.admin.rules.subjects import Subjects
from agents.admin.tabs import Section, Tab
from agents.drafts import snapshot_draft
from agents.gate import Decision, History
from agents.models import Agent, CatalogueRule
from agents.rules.context import BATCH, BATCH_TOTAL, FACTS, batch_figures
from agents.rules.waits import wait_in_words
from agents.simulation import BEFORE_THE_GATE, Simulation
from agents.snapshot import Snapshot
from mcp_servers.models import Tool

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
        self._supposed: dict[str, str] = {}
        if pin := self.pins.get(data.get("tool", "")):
            row = Tool.objects.by_key([pin.key]).get(pin.key)
            self.subjects = Subjects(pin.input_schema, row)
            rules = [rule for s in snapshots for rule in s.approval_rules if rule.tool == pin.key]
            rules += [floor.as_rule() for floor in CatalogueRule.objects.filter(tool=row)]
            self._ask_for_context(pin.key, {each.field for rule in rules for each in rule.when})

    def _ask_for_context(self, key: str, tested: set[str]) -> None:
        """Every fact, and those of a batch's figures that a rule tests."""
        for path in self.subjects.paths:
            if path.startswith(FACTS) or (path.startswith(BATCH) and path in tested):
                name = f"supposed-{_name_for(key + path)}"
                empty = _("Not known") if path.startswith(FACTS) else _("This call alone")
                self._supposed[name] = path
                self.fields[name] = forms.CharField(
                    label=self.subjects.label(path),
                    required=False,
                    max_length=1000,
                    widget=UnfoldAdminTextInputWidget({"placeholder": empty}),
                )

    def clean(self) -> None:
        for name, path in self._supposed.items():
            if text := self.cleaned_data.pop(name, ""):
                try:
                    self.cleaned_data[name] = self.subjects.read(path, text)
                except ValidationError as error:
                    self.add_error(name, f"{self.fields[name].label}: {error.messages[0]}")

    def context_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._supposed]

    def _context(self, arguments: dict[str, Any]) -> dict[str, Any]:
        context = {FACTS: {}, BATCH: batch_figures([arguments])}
        for name, path in self._supposed.items():
            if name in self.cleaned_data:
                *parents, last = path.split(".")
                node, value = context, self.cleaned_data[name]
                for parent in parents:
                    node = node.setdefault(parent, {})
                node[last] = abs(value) if path.startswith(BATCH_TOTAL) else value
        return context

    def cap_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._capped]

    def history(self, arguments: dict[str, Any]) -> History:
        values, context = self.cleaned_data, self._context(arguments)
        used = {path: Decimal(values[name] or 0).copy_abs() for name, path in self._capped.items()}
        return History(
            equal_write_unknown=values["outcome_unknown"],
            equal_write_sent_recently=values["sent_recently"],
            equal_write_waiting=values["still_waiting"],
            used_today=used,
            facts=context[FACTS],
            batch=context[BATCH],
        )


@agent_page("simulator", "simulator", tab=Tab(Section.APPROVALS, _("Simulator"), 30))
def simulator(request: HttpRequest, agent: Agent) -> HttpResponse:
    versions: dict[Any, Snapshot] = {_("Draft"): snapshot_draft(agent)}
    if live := agent.current_version:
        versions[_("Live version %d") % live.number] = live.snapshot
    data = request.POST if request.method == "POST" else request.GET
    form = SituationForm(data, list(versions.values()))
    context: dict[str, Any] = {"title": _("Simulator"), "form": form}
    if pin := form.pins.get(data.get("tool", "")):
        sample = Sample(pin.input_schema, data, f"call-{_name_for(pin.key)}", form.subjects)
        problems = [*sample.problems, *(e for errors in form.errors.values() for e in errors)]
        context.update(sample=sample, problems=problems)
        if not problems:
            history = form.history(sample.arguments)
            context["outcomes"] = [
                _in_words(
                    title,
                    Simulation(agent, snapshot).decide(pin.key, sample.arguments, history),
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
