"""Present use, for pages, REST and alerts."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from django.db.models import Sum

from agents.live import live_agent
from agents.llm.budgets import periods
from agents.llm.budgets.limits import Limit, Scope, limits_of_person
from agents.llm.budgets.meters import NANO, Measure, Standing, Use, read_meters
from agents.models import Meter, Overhead
from config.accounts.caller import Caller

MAX_PEOPLE = 100
OVERHEAD_DAYS = 30


class HolderUse(NamedTuple):
    username: str | None
    """None if it is shared."""
    standing: Standing


class OverheadUse(NamedTuple):
    purpose: str
    tokens: int
    dollars: Decimal
    unpriced_tokens: int


def use_of_budget(stamp: uuid.UUID, limit: Limit, *, at_most: int = MAX_PEOPLE) -> list[HolderUse]:
    """Of one that is counted for each person: those who have used most, the highest first."""
    if limit.is_for_each:
        return list(islice(_heaviest_users(stamp, limit), at_most))
    return [HolderUse(None, standing) for standing in read_meters([limit])]


def _heaviest_users(stamp: uuid.UUID, limit: Limit) -> Iterator[HolderUse]:
    span = periods.span_of(limit.period, periods.now())
    column = "nanodollars" if limit.measure == Measure.DOLLARS else limit.measure
    meters = Meter.objects.filter(series=limit.series, period_number__gte=span.number)
    if limit.group_id:
        meters = meters.filter(user__groups=limit.group_id)
    rows = meters.order_by(f"-{column}").values_list("user", "user__username", *Use._fields)
    # People with a budget of their own share the series, and are passed over.
    for user_id, username, *sums in rows[: MAX_PEOPLE * 10]:
        if (theirs := replace(limit, user_id=user_id)) in limits_of_person(stamp, user_id):
            yield HolderUse(username, Standing(theirs, Use(*sums).counted_in(limit.measure), span))


def use_by_person(stamp: uuid.UUID, caller: Caller) -> list[Standing]:
    """Their own and their groups'. What an agent or the whole site spends is not theirs to see."""
    assert caller.id
    limits = [
        limit
        for limit in limits_of_person(stamp, caller.id)
        if limit.scope not in (Scope.AGENT, Scope.SITE) and _is_open(stamp, limit, caller)
    ]
    return sorted(read_meters(limits), key=lambda standing: standing.limit.name)


def _is_open(stamp: uuid.UUID, limit: Limit, caller: Caller) -> bool:
    agent = live_agent(stamp, limit.agent_slug) if limit.agent_slug else None
    return agent is None or agent.admits(caller)


def overhead_of(agent_id: int) -> list[OverheadUse]:
    since = periods.today() - timedelta(days=OVERHEAD_DAYS)
    rows = Overhead.objects.filter(agent=agent_id, day__gt=since).values_list("purpose")
    sums = rows.annotate(Sum("tokens"), Sum("nanodollars"), Sum("unpriced_tokens"))
    return [
        OverheadUse(str(Overhead.Purpose(purpose).label), tokens, Decimal(nano) / NANO, unpriced)
        for purpose, tokens, nano, unpriced in sums.order_by("purpose")
    ]
