"""Findings follow the runs' labels, and go with their conversation."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from evolution.models import EvalCase, EvalSettings, Finding
from evolution.shares import is_in_share
from sessions.deleting import session_emptied
from sessions.models import RunSummary, Session
from sessions.outcomes.summaries import runs_summarised

Outcome = RunSummary.Outcome


@receiver(runs_summarised)
def collect_findings(summaries: Sequence[RunSummary], **_: Any) -> None:
    runs = [summary.pk for summary in summaries]
    settings = EvalSettings.objects.filter(agent__in={summary.agent_id for summary in summaries})
    percents = dict(settings.values_list("agent", "finding_percent"))
    usual = EvalSettings().finding_percent
    known = {finding.run_id: finding for finding in Finding.objects.filter(run__in=runs)}
    tiers = dict(EvalCase.objects.filter(source_run__in=runs).values_list("source_run", "tier"))
    new = []
    for summary in summaries:
        if summary.run.session.deleted_at or tiers.get(summary.pk) == EvalCase.Tier.HIDDEN:
            continue
        belongs = _belongs(summary, percents.get(summary.agent_id, usual))
        if finding := known.get(summary.pk):
            _relabel(finding, summary.outcome, belongs=belongs)
        elif belongs:
            state = Finding.State.CASE if summary.pk in tiers else Finding.State.OPEN
            labelled = {"agent_id": summary.agent_id, "outcome": summary.outcome}
            new.append(Finding(run_id=summary.pk, state=state, **labelled))
    Finding.objects.bulk_create(new, ignore_conflicts=True)


def _belongs(summary: RunSummary, percent: int) -> bool:
    if summary.outcome == Outcome.SUCCESS:
        return is_in_share(summary.pk, percent, purpose="finding")
    return summary.outcome != Outcome.OPEN


def _relabel(finding: Finding, outcome: str, *, belongs: bool) -> None:
    if finding.outcome == outcome:
        return
    row = Finding.objects.filter(pk=finding.pk)
    if not belongs:
        row.delete()
        return
    row.update(outcome=outcome, failure_class="")
    if outcome != Outcome.SUCCESS:  # Whoever dismissed it did not know this.
        row.filter(state=Finding.State.DISMISSED).update(state=Finding.State.OPEN)


@receiver(session_emptied)
def forget_session(session: Session, **_: Any) -> None:
    EvalCase.objects.filter(source_run__session=session).delete()
    Finding.objects.filter(run__session=session).delete()
