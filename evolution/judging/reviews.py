"""The queue in which people score answers blind, and the judges' scores of the same answers."""

import random
import uuid
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _
from pydantic import Field

from agents.models import Agent, LanguageModel
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, Forbidden, NotFound
from config.core.jobs import JobFailed
from config.core.outbound import run_apart
from config.core.shapes import Frozen
from evolution.access import (
    may_evaluate,
    may_keep_cases,
    may_read_hidden,
    record_reading,
    visible_cases,
)
from evolution.datasets.from_runs import topics_of
from evolution.judging.asking import Score, asking_for, means_of, route_of_judge
from evolution.judging.scores import basis_of, performance_of_result, performance_of_run
from evolution.judging.transcripts import (
    Transcript,
    masked_kinds,
    new_mask,
    transcript_of_result,
    transcript_of_run,
)
from evolution.models import BlindReview, CaseResult, EvalCase, EvalSettings
from evolution.requeuing import queue_again
from sessions.models import Run

LATEST_OFFERED = 200
LATEST_COUNTED = 500


class ToReview(Transcript):
    item: str = Field(description="Quote it with the scores.")


class GivenScores(Frozen):
    item: str = Field(max_length=50)
    relevance: Score
    accuracy: Score
    completeness: Score
    overall: Score


def may_review(agent: Agent, caller: Caller) -> bool:
    return may_evaluate(agent, caller) or may_keep_cases(agent, caller)


def require_reviewer(agent: Agent, caller: Caller) -> None:
    if not may_review(agent, caller):
        message = _("Only its owners, publishers and case curators can review the answers of “%s”.")
        raise Forbidden(message % agent.slug)


def _results(agent: Agent, caller: Caller) -> QuerySet[CaseResult]:
    """One from before its case was edited answers another question."""
    return CaseResult.objects.filter(
        case__in=visible_cases(agent, caller), error="", created_at__gte=F("case__renewed_at")
    )


def _runs(agent: Agent, caller: Caller) -> QuerySet[Run]:
    ended = Q(summary__agent=agent, summary__status=Run.Status.COMPLETED)
    runs = Run.objects.filter(ended, session__deleted_at=None)
    if not caller.may_read_conversations:
        runs = runs.filter(user=caller.id)
    if not may_read_hidden(agent, caller):
        hidden = agent.eval_cases.filter(tier=EvalCase.Tier.HIDDEN, source_run__isnull=False)
        runs = runs.exclude(session__in=hidden.values("source_run__session"))
    return runs


def _find(agent: Agent, item: str, caller: Caller) -> CaseResult | Run:
    kind, _dash, key = item.partition("-")
    try:
        if kind == "run":
            return _runs(agent, caller).get(pk=uuid.UUID(key))
        if kind == "result":
            return _results(agent, caller).get(pk=int(key))
    except (ValueError, Run.DoesNotExist, CaseResult.DoesNotExist):
        pass
    raise NotFound(_("There is no such answer that you may review."))


def _transcript(answer: CaseResult | Run) -> Transcript | None:
    if isinstance(answer, Run):
        return transcript_of_run(answer)
    return transcript_of_result(answer) if answer.created_at >= answer.case.renewed_at else None


def next_to_review(agent: Agent, caller: Caller) -> ToReview | None:
    """At random, so that its place in the queue says nothing of its version or its score."""
    require_reviewer(agent, caller)
    reviewed = agent.blind_reviews.exclude(result=None).values("result__case")
    results = _results(agent, caller).exclude(case__in=reviewed).order_by("-pk")
    runs = _runs(agent, caller).filter(blind_reviews=None).order_by("-summary__started_at")
    items = [
        *(f"result-{pk}" for pk in results.values_list("pk", flat=True)[:LATEST_OFFERED]),
        *(f"run-{pk}" for pk in runs.values_list("pk", flat=True)[:LATEST_OFFERED]),
    ]
    return read_item(agent, random.choice(items), caller) if items else None


def read_item(agent: Agent, item: str, caller: Caller) -> ToReview | None:
    answer = _find(agent, item, caller)
    run = answer if isinstance(answer, Run) else answer.case.source_run
    # The log must not tell an editor which conversations are in the hidden tier.
    if isinstance(answer, Run) or answer.case.tier != EvalCase.Tier.HIDDEN:
        record_reading(agent, caller, [run], "reviews")
    elif run and run.user_id != caller.id:
        details = {"where": "reviews", "cases": [answer.case_id]}
        audit.record("conversation.read", agent, actor=caller.username, details=details)
    transcript = _transcript(answer)
    return ToReview(item=item, **dict(transcript)) if transcript else None


@transaction.atomic
def add_review(agent: Agent, given: GivenScores, *, actor: Caller) -> BlindReview:
    require_reviewer(agent, actor)
    answer, values = _find(agent, given.item, actor), given.model_dump(exclude={"item"})
    subject: dict[str, Any]
    if isinstance(answer, Run):
        subject, skill = {"run": answer}, topics_of([answer.pk])[answer.pk].skill
        performance = performance_of_run(answer)
    else:
        subject, skill = {"result": answer}, answer.case.skill
        performance = performance_of_result(answer)
    review, is_new = agent.blind_reviews.get_or_create(
        reviewer_id=actor.id,
        **subject,
        defaults={**values, "skill": skill, "performance": performance},
    )
    if not is_new:
        raise Conflict(_("You have scored this answer already."))
    audit.record("answer.reviewed", review, actor=actor.username, details={"agent": agent.slug})
    return review


def judges_of(settings: EvalSettings) -> list[LanguageModel]:
    return list(filter(None, [settings.small_judge, settings.large_judge]))


def counted_reviews(agent: Agent) -> QuerySet[BlindReview]:
    return agent.blind_reviews.order_by("-pk")[:LATEST_COUNTED]


def queue_unjudged_reviews(settings: EvalSettings, *, failed_too: bool) -> None:
    """A new judge is calibrated on the reviews that there are."""
    wanted = {basis_of(judge) for judge in judges_of(settings)}
    ids = [
        review.pk
        for review in counted_reviews(settings.agent)
        if wanted - review.judgements.keys() and (failed_too or not review.error)
    ]
    queue_again(BlindReview.objects.filter(pk__in=ids))


def ask_the_judges(review: BlindReview) -> None:
    """Each on its own, so that the larger is not measured only on the hard answers."""
    answer = review.run or review.result
    assert answer
    if not (transcript := _transcript(answer)):
        raise JobFailed(_("The answer has been deleted, or its case has changed."), final=True)
    data = transcript.as_data(new_mask(masked_kinds(review.agent), review.agent_id))
    failed = []
    for judge in judges_of(EvalSettings.of(review.agent)):
        if basis_of(judge) in review.judgements:
            continue
        with asking_for(review.agent_id, route := route_of_judge(judge.name)) as asker:
            runs = run_apart(asker.runs(route, data))
        if runs:
            review.judgements[basis_of(judge)] = {k: float(v) for k, v in means_of(runs).items()}
            BlindReview.objects.filter(pk=review.pk).update(judgements=review.judgements)
        else:
            failed.append(judge.name)
    if failed:
        raise JobFailed(_("No usable verdict came from: %s.") % ", ".join(failed))
