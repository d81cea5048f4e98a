"""The search for runs, and each run's trace."""

import uuid
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.core.console.base import ReadOnlyAdmin, render_page
from config.core.console.markup import Tone, badge
from mcp_servers.models import Tool
from sessions.admin.runs_form import RunSearchForm
from sessions.models import Run, RunSummary
from sessions.tracing.buttons import buttons_for
from sessions.tracing.reading import overseen_agents, read_trace, traceable_run
from sessions.tracing.search import find_runs
from sessions.tracing.stored import ROWS_SHOWN
from sessions.tracing.waterfall import Row, Scale
from sessions.tracing.wording import duration, money

Outcome = RunSummary.Outcome

_TONES: dict[str, Tone] = {
    Outcome.SUCCESS: "good",
    Outcome.FAILED: "bad",
    Outcome.OPEN: "plain",
    Outcome.CANCELLED: "plain",
}


def _standing(status: str, outcome: str | None) -> str:
    """A summary lags behind its run, so the outcome of one that goes on is not shown."""
    if outcome in (None, Outcome.OPEN) or status in Run.ACTIVE:
        return badge(Run.Status(status).label, _TONES.get(status, "plain"))
    assert outcome
    return badge(Outcome(outcome).label, _TONES.get(outcome, "warn"))


@dataclass
class Listed:
    run: RunSummary

    def standing(self) -> str:
        return _standing(self.run.status, self.run.outcome)

    def tools(self) -> str:
        return ", ".join(sorted(used.tool for used in self.run.tools.all()))

    def took(self) -> str:
        return duration(self.run.milliseconds)

    def tokens(self) -> int:
        return self.run.input_tokens + self.run.output_tokens

    def cost(self) -> str:
        return "" if self.run.cost is None else money(self.run.cost)


@admin.register(RunSummary)
class RunAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[Any]:
        return [
            self.page_url("", "changelist", self.search),
            self.page_url("<uuid:run_id>/", "change", self.trace),
        ]

    def search(self, request: HttpRequest) -> HttpResponse:
        viewer = Caller.of(request.user)
        form = RunSearchForm(request.GET, overseen_agents(viewer))
        context = {
            "opts": self.opts,
            "title": _("Runs"),
            "form": form,
            "tools": map(".".join, Tool.objects.values_list("server__name", "name")),
        }
        if form.is_valid():
            if run_id := form.cleaned_data.pop("run"):
                return redirect("admin:agent_sessions_runsummary_change", run_id)
            runs, has_more = find_runs(viewer, **form.cleaned_data)
            context["runs"] = [Listed(run) for run in runs]
            context["last"] = str(runs[-1].pk) if has_more else None
        return render_page(request, "sessions/runs.html", context)

    def trace(self, request: HttpRequest, run_id: uuid.UUID) -> HttpResponse:
        viewer = Caller.of(request.user)
        run = traceable_run(run_id, viewer)
        trace = read_trace(run.pk, viewer=viewer, with_content=request.GET.get("content") == "true")
        outcome = RunSummary.objects.filter(pk=run.pk).values_list("outcome", flat=True).first()
        context = {
            "opts": self.opts,
            "original": RunSummary(run_id=run.pk),
            "title": run.session.agent.name,
            "run": run,
            "trace": trace,
            "standing": _standing(run.status, outcome),
            "cost": "" if trace.root.cost is None else money(trace.root.cost),
            "row": Row(trace.root, Scale(trace.root)),
            "rows_shown": ROWS_SHOWN,
            "buttons": buttons_for(run, viewer),
            "is_own": run.user_id == viewer.id,
            "may_read": viewer.may_read_conversations,
        }
        return render_page(request, "sessions/trace.html", context)
