"""Turning a spread of real traffic into cases, once a week."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict
from evolution.access import require_case_keeper
from evolution.datasets.from_runs import case_from, topics_of
from evolution.datasets.keeping import Shelf
from evolution.models import EvalCase, EvalSettings, Finding, SampledTraffic
from evolution.shares import is_in_share
from sessions.models import Run, RunSummary

PERIOD = timedelta(days=7)
MAX_CANDIDATES = 5000
TRIES_PER_CASE = 4
"""Traffic repeats itself, and a repeat is no new case."""

Stratum = tuple[Hashable, ...]


def sample_due_agents() -> None:
    recent = SampledTraffic.objects.filter(until__gt=timezone.now() - PERIOD).values("agent")
    due = EvalSettings.objects.filter(samples_per_week__gt=0).exclude(agent__in=recent)
    for settings in due.select_related("agent"):
        _sample(settings, actor=audit.SYSTEM)


def sample_now(agent: Agent, *, actor: Caller) -> int:
    require_case_keeper(agent, actor)
    settings = EvalSettings.of(agent)
    if not settings.samples_per_week:
        raise Conflict(_("Sampling is off. Say how many runs become cases each week."))
    return _sample(settings, actor=actor.username)


@transaction.atomic
def _sample(settings: EvalSettings, *, actor: str) -> int:
    """From the runs since the last sample."""
    agent, now = settings.agent, timezone.now()
    shelf = Shelf(agent)
    mark, _is_new = SampledTraffic.objects.get_or_create(
        agent=agent, defaults={"until": now - PERIOD}
    )
    ended = RunSummary.objects.filter(RunSummary.ENDED, agent=agent, started_at__gt=mark.until)
    untouched = ended.filter(run__eval_cases=None, run__session__deleted_at=None).exclude(
        run__finding__state=Finding.State.DISMISSED
    )
    # Ids are random, so the first few thousand are a fair share of a busy week.
    rows = list(
        untouched.order_by("pk").values_list("pk", "outcome", "started_at")[:MAX_CANDIDATES]
    )
    topics = topics_of([row[0] for row in rows])
    strata = {run: (*topics[run], outcome, timezone.localdate(at)) for run, outcome, at in rows}
    new: list[EvalCase] = []
    tries = range(settings.samples_per_week * TRIES_PER_CASE)
    for _try, run_id in zip(tries, spread(strata), strict=False):
        run = Run.objects.get(pk=run_id)
        # By conversation, as a later message's case holds the earlier ones.
        is_hidden = is_in_share(run.session_id, settings.hidden_percent, purpose="hidden")
        tier = EvalCase.Tier.HIDDEN if is_hidden else EvalCase.Tier.EXTENDED
        case = case_from(run, topics[run_id], tier=tier, origin=EvalCase.Origin.SAMPLE)
        if case and not shelf.has(case) and not shelf.clash(case):
            shelf.note(case)
            new.append(case)
        if len(new) == settings.samples_per_week:
            break
    mark.until = now
    mark.save()
    shelf.store(new, actor=actor)
    return len(new)


def spread(strata: Mapping[uuid.UUID, Stratum]) -> Iterator[uuid.UUID]:
    """Next is always a run whose traits have been taken least, so rare ones come early."""
    waiting = defaultdict(list)
    for run, stratum in strata.items():
        waiting[tuple(enumerate(stratum))].append(run)
    taken: Counter[tuple[int, Hashable]] = Counter()
    while waiting:
        traits = min(waiting, key=lambda each: sum(taken[trait] for trait in each))
        taken.update(traits)
        yield waiting[traits].pop()
        if not waiting[traits]:
            del waiting[traits]
