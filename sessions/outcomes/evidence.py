"""Hands the outcomes of a release's runs down to the package that judges it."""

from datetime import timedelta

from django.db import models
from django.db.models import F, Min, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from gray_release.checking import gives_evidence
from gray_release.judging import NEARBY_SECONDS, STREAK, Attempt, Count, Evidence
from gray_release.models import Release
from gray_release.sequential import ALPHAS, Sighting
from sessions.models import RunSummary

MAX_NEARBY = 2000
_GOOD = RunSummary.Outcome.SUCCESS


@gives_evidence
def evidence_of(release: Release) -> Evidence:
    ended = RunSummary.objects.filter(release=release, ended_at__isnull=False)
    candidate, stable = ended.filter(is_candidate=True), ended.filter(is_candidate=False)
    latest = _attempts(candidate, STREAK, release)
    nearby = []
    if len(latest) == STREAK and all(run.is_failure for run in latest):
        first = candidate.order_by("-ended_at").values_list("ended_at", flat=True)[STREAK - 1]
        assert first
        # From before the release too: at 100% the stable version has no other runs.
        of_stable = RunSummary.objects.filter(agent=release.agent_id, version=release.stable.number)
        since = first - timedelta(seconds=NEARBY_SECONDS)
        recent = of_stable.filter(started_at__gte=since, ended_at__isnull=False)
        nearby = _attempts(recent, MAX_NEARBY, release)
    return Evidence(
        sightings=_sightings(ended.filter(percent__gt=0, percent__lt=100)),
        latest=latest,
        stable_nearby=nearby,
        candidate=_count(candidate),
        stable=_count(stable),
        in_step=_count(candidate.filter(started_at__gte=release.step_started_at)),
        minutes_in_step=(timezone.now() - release.step_started_at).total_seconds() / 60,
    )


def _count(runs: QuerySet[RunSummary]) -> Count:
    return Count(
        **runs.aggregate(
            users=models.Count("user", distinct=True),
            runs=models.Count("pk"),
            failures=models.Count("pk", filter=RunSummary.POOR),
        )
    )


def _attempts(runs: QuerySet[RunSummary], limit: int, release: Release) -> list[Attempt]:
    is_model_shared = release.stable.model_id == release.candidate.model_id
    rows = runs.order_by("-ended_at").values_list("ended_at", "user", "outcome", "failed_model")
    return [
        Attempt(at.timestamp(), user, outcome != _GOOD, is_model_shared and bool(failed_model))
        for at, user, outcome, failed_model in reversed(rows[:limit])
        if at
    ]


def _sightings(drawn: QuerySet[RunSummary]) -> list[Sighting]:
    """By when runs began: a version that takes longer must not seem to fail less."""
    who = ("user", "is_candidate", "percent")
    firsts = drawn.values(*who).annotate(at=Min("started_at")).values_list("at", *who)
    nth = Window(RowNumber(), partition_by=F("user"), order_by="started_at")
    failures = drawn.filter(RunSummary.POOR).annotate(nth=nth).filter(nth__lte=max(ALPHAS))
    return [
        Sighting(at.timestamp(), is_failure, user, is_candidate, percent / 100)
        for is_failure, rows in ((False, firsts), (True, failures.values_list("started_at", *who)))
        for at, user, is_candidate, percent in rows
    ]
