"""The job that classes an agent's failures and watches its scores, and what starts it."""

import asyncio
import random
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.jobs import JobFailed
from config.core.outbound import run_apart
from evolution.access import require_evaluator
from evolution.diagnosis.classing import (
    BRIEF,
    Failure,
    Named,
    failure_of_finding,
    failure_of_result,
)
from evolution.diagnosis.failures import failed_results, latest_evaluation, poor_findings
from evolution.diagnosis.watching import watch_scores
from evolution.judging.asking import asking_for, route_of_judge
from evolution.judging.reviews import queue_unjudged_reviews
from evolution.judging.transcripts import masked_kinds, new_mask
from evolution.models import CaseResult, Diagnosis, EvalSettings, Evaluation, Finding
from evolution.requeuing import queue_again

AT_A_TIME = 500
"""Of findings, and of results."""
ASKED_PER_DAY = 100

Unclassed = tuple[QuerySet[Any], Failure]
"""The row to write the class in, and what is known."""


@transaction.atomic
def request_diagnosis(agent: Agent, *, actor: Caller) -> None:
    require_evaluator(agent, actor)
    if _queue(agent.pk):
        audit.record("diagnosis.requested", agent, actor=actor.username)


def queue_diagnoses() -> None:
    wanted = Q(eval_settings__small_judge__isnull=False) | Q(diagnosis__isnull=False)
    for model in Finding, Evaluation:
        wanted |= Q(Exists(model.objects.filter(agent=OuterRef("pk"))))
    for agent_id in Agent.objects.filter(wanted).values_list("pk", flat=True):
        _queue(agent_id)


def _queue(agent_id: int) -> bool:
    """False if one is under way already."""
    _diagnosis, is_new = Diagnosis.objects.get_or_create(agent_id=agent_id)
    return is_new or bool(queue_again(Diagnosis.objects.filter(agent=agent_id)))


def diagnose(diagnosis: Diagnosis) -> None:
    settings, undecided = EvalSettings.of(diagnosis.agent), []
    watch_scores(settings)
    queue_unjudged_reviews(settings, failed_too=False)
    for row, failure in _unclassed(diagnosis.agent):
        if cause := failure.class_by_rule():
            row.update(failure_class=cause)
        else:
            undecided.append((row, failure))
    if settings.small_judge and (count := _take_from_today(diagnosis, len(undecided))):
        # At random, so that those which the judge cannot class do not hold up the rest.
        _ask_judge(settings, random.sample(undecided, count))


def _unclassed(agent: Agent) -> Iterator[Unclassed]:
    findings = poor_findings(agent).filter(failure_class="")
    for finding in findings.select_related("run__session").prefetch_related("run__version")[
        :AT_A_TIME
    ]:
        if failure := failure_of_finding(finding):
            yield Finding.objects.filter(pk=finding.pk, outcome=finding.outcome), failure
    if evaluation := latest_evaluation(agent):
        ids = [result.pk for result in failed_results(evaluation) if not result.failure_class]
        snapshot = evaluation.snapshot
        for result in CaseResult.objects.filter(pk__in=ids[:AT_A_TIME]).select_related("case"):
            yield CaseResult.objects.filter(pk=result.pk), failure_of_result(result, snapshot)


def _take_from_today(diagnosis: Diagnosis, wanted: int) -> int:
    """It is counted before it is spent, so a crash cannot exceed the bound."""
    today = timezone.localdate()
    asked = diagnosis.asked if diagnosis.asked_on == today else 0
    count = min(wanted, ASKED_PER_DAY - asked)
    Diagnosis.objects.filter(pk=diagnosis.pk).update(asked_on=today, asked=asked + count)
    return count


def _ask_judge(settings: EvalSettings, undecided: Sequence[Unclassed]) -> None:
    assert settings.small_judge
    judge, kinds = route_of_judge(settings.small_judge.name), masked_kinds(settings.agent)
    given = [failure.as_data(new_mask(kinds, settings.agent_id)) for _row, failure in undecided]

    async def ask_all() -> list[Named | None]:
        return await asyncio.gather(*(asker.ask(judge, BRIEF, data, Named) for data in given))

    with asking_for(settings.agent_id, judge) as asker:
        answers = run_apart(ask_all())
    for (row, _failure), named in zip(undecided, answers, strict=True):
        if named:
            row.update(failure_class=named.cause)
    if missed := answers.count(None):
        raise JobFailed(_("Failures for which the judge named no class: %d.") % missed)
