"""Finding runs. Each filter has an index in order of time, and nothing is counted or skipped."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.dispatch import receiver

from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.models import User
from sessions.models import Run, RunSummary, RunTool, ToolCall
from sessions.outcomes.summaries import runs_summarised
from sessions.tracing.reading import overseen_agents, oversees_every_agent

PAGE_SIZE = 50
ANY_POOR = "poor"
"""As an outcome: every label but "Went well" and "Not ended"."""
_REPEATED = ("agent_id", "user_id", "version", "status", "outcome", "started_at")


@receiver(runs_summarised)
def list_tools(summaries: Sequence[RunSummary], **_: Any) -> None:
    with_calls = {summary.pk: summary for summary in summaries if summary.tool_calls}
    if not with_calls:
        return
    ids = list(with_calls)
    tree = Run.objects.filter(Q(pk__in=ids) | Q(root__in=ids))
    roots = dict(tree.values_list("pk", Coalesce("root_id", "id")))
    called = ToolCall.objects.filter(run__in=list(roots)).values_list("run", "tool").distinct()
    RunTool.objects.filter(run__in=ids).delete()
    RunTool.objects.bulk_create(
        RunTool(
            run_id=root, tool=tool, **{name: getattr(with_calls[root], name) for name in _REPEATED}
        )
        for root, tool in {(roots[run], tool) for run, tool in called}
    )


def find_runs(
    viewer: Caller,
    *,
    user: User | None = None,
    agent: Agent | None = None,
    version: int | None = None,
    status: str = "",
    outcome: str = "",
    tool: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    after: uuid.UUID | None = None,
) -> tuple[list[RunSummary], bool]:
    """A page, newest first, and whether there are more. `after` ended the page before."""
    filters = {
        "user": user,
        "agent": agent,
        "version__range": version and (version, version),
        "status": status,
        "outcome": "" if outcome == ANY_POOR else outcome,
        "tool": tool,
        "started_at__gte": since,
        "started_at__lt": until,
    }
    table: Any = RunTool if tool else RunSummary
    rows = table.objects.filter(**{name: value for name, value in filters.items() if value})
    if outcome == ANY_POOR:
        rows = rows.filter(RunSummary.POOR)
    if not oversees_every_agent(viewer):
        rows = rows.filter(agent__in=overseen_agents(viewer))
    if after and (last := RunSummary.objects.filter(pk=after).first()):
        rows = rows.filter(started_at__lte=last.started_at)
        rows = rows.exclude(started_at=last.started_at, run_id__gte=after)
    order = ("-started_at", "-run_id")
    # Given a plain `version = 1`, PostgreSQL looks for an old version through all newer runs.
    rows = rows.order_by("-version", *order) if version else rows.order_by(*order)
    ids = list(rows.values_list("run_id", flat=True)[: PAGE_SIZE + 1])
    page = RunSummary.objects.filter(pk__in=ids[:PAGE_SIZE]).order_by(*order)
    found = page.select_related("agent", "user").prefetch_related("tools")
    return list(found), len(ids) > PAGE_SIZE
