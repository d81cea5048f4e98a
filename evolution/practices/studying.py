"""The job that studies an agent's trails, and what starts it."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from agents.llm.once import NoAnswer
from agents.models import Agent
from agents.rules.conditions import loosely
from config.accounts.caller import Caller
from config.core import audit
from config.core.jobs import JobFailed
from evolution.models import Practice, TrailStudy
from evolution.practices.drafting import write_up
from evolution.practices.figures import figures_of, groups_by_wording
from evolution.practices.trails import decided_calls, trails_of
from evolution.requeuing import queue_again
from sessions.models import Signature

PERIOD = timedelta(days=90)
EVERY = timedelta(days=1)


@transaction.atomic
def request_study(agent: Agent, *, actor: Caller) -> None:
    agent.require_editor(actor)
    if _queue(agent.pk):
        audit.record("practices.requested", agent, actor=actor.username)


def queue_daily_studies() -> None:
    """For agents with a decision that no study has covered, or whose last study failed."""
    signed = Signature.objects.filter(call__agent=OuterRef("pk"))
    has_news = Exists(signed.filter(signed_at__gt=OuterRef("trail_study__requested_at")))
    is_due = Q(trail_study__requested_at__lte=timezone.now() - EVERY)
    is_due &= Q(has_news) | Q(trail_study__state=TrailStudy.State.FAILED)
    agents = Agent.objects.filter(is_due | Q(Exists(signed), trail_study=None))
    for agent_id in agents.values_list("pk", flat=True):
        _queue(agent_id)


def _queue(agent_id: int) -> bool:
    """False if one is under way already."""
    _study, is_new = TrailStudy.objects.get_or_create(agent_id=agent_id)
    study = TrailStudy.objects.filter(agent=agent_id)
    return is_new or bool(queue_again(study, requested_at=timezone.now()))


def study_trails(study: TrailStudy) -> None:
    """The figures are stored before the model is asked, so they show whatever it does."""
    now = timezone.now()
    since, ours = now - PERIOD, TrailStudy.objects.filter(pk=study.pk, due_at=study.due_at)
    trails = trails_of(decided_calls(study.agent_id, since), since)
    groups = groups_by_wording(trails)
    ours.update(figures=figures_of(trails, groups, since).model_dump(), counted_at=now)
    if not trails:
        return
    try:
        written = write_up(study.agent, trails, groups)
    except NoAnswer as failure:
        raise JobFailed(failure.message, final=True) from None
    figures = figures_of(trails, written.groups, since)
    with transaction.atomic():
        if ours.update(figures=figures.model_dump()):
            _propose(study.agent, written.practices)


def _propose(agent: Agent, drafted: list[Practice]) -> None:
    """They replace earlier proposals. What has been accepted or dismissed does not come again."""
    fresh = {loosely(practice.draft["finding"]): practice for practice in drafted}
    for known in agent.practices.select_for_update():
        is_repeated = fresh.pop(loosely(known.draft["finding"]), None)
        if known.state == Practice.State.PROPOSED and not is_repeated:
            known.delete()
    Practice.objects.bulk_create(fresh.values())
