"""Judging a sample of live runs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from config.core.jobs import JobFailed
from evolution.datasets.from_runs import topics_of
from evolution.judging.judge import judge_transcripts
from evolution.judging.scores import performance_of_run
from evolution.judging.transcripts import transcript_of_run
from evolution.models import EvalSettings, LiveScore
from evolution.shares import is_in_share
from sessions.models import Run, RunSummary
from sessions.outcomes.summaries import runs_summarised

FRESH = timedelta(hours=1)
"""An older run is summarised again because of its feedback, which must not get it picked."""


def midnight() -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


@receiver(runs_summarised)
def sample_live_runs(summaries: Sequence[RunSummary], **kwargs: Any) -> None:
    since = timezone.now() - FRESH
    answered = [
        summary
        for summary in summaries
        if summary.status == Run.Status.COMPLETED and summary.ended_at and summary.ended_at > since
    ]
    judged = EvalSettings.objects.filter(
        agent__in={summary.agent_id for summary in answered}, small_judge__isnull=False
    )
    # The lock keeps two workers from filling the same day's room.
    for settings in judged.select_for_update(no_key=True, of=["self"]).order_by("pk"):
        picked = {
            summary.pk: summary.version
            for summary in answered
            if summary.agent_id == settings.agent_id
            and is_in_share(summary.pk, settings.online_percent, purpose="online")
        }
        if picked:
            _queue(settings, picked)


def _queue(settings: EvalSettings, versions: dict[Any, int]) -> None:
    scores = LiveScore.objects.filter(agent=settings.agent_id)
    room = max(settings.online_per_day - scores.filter(created_at__gte=midnight()).count(), 0)
    known = set(scores.filter(run__in=versions).values_list("run", flat=True))
    new = [
        LiveScore(agent_id=settings.agent_id, run_id=run, version=version)
        for run, version in versions.items()
        if run not in known
    ]
    LiveScore.objects.bulk_create(new[:room], ignore_conflicts=True)


def score_live_run(score: LiveScore) -> None:
    settings, row = EvalSettings.of(score.agent), LiveScore.objects.filter(pk=score.pk)
    if score.verdict or not settings.small_judge:
        return
    if not (transcript := transcript_of_run(score.run)):
        return
    (verdict,), cost = judge_transcripts(settings, [transcript])
    row.update(cost=F("cost") + cost)
    if not verdict:
        raise JobFailed(_("The judge gave no usable verdict."))
    row.update(
        verdict=verdict.model_dump(exclude={"remark"}),
        performance=performance_of_run(score.run),
        skill=topics_of([score.run_id])[score.run_id].skill,
    )
