"""Which budgets apply to whom. It is cached by the live stamp, so a turn makes no query for it."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from agents.models import Budget
from config.accounts.models import User

Scope = Budget.Scope

PERSONAL = (Scope.USER, Scope.MEMBERS, Scope.EVERYONE)
"""Counted for each person. Each replaces those after it."""


@dataclass(frozen=True, slots=True)
class Limit:
    """A budget, as it binds one holder."""

    budget_id: int
    name: str
    scope: str
    amount: Decimal
    measure: str
    period: str
    agent_id: int | None
    agent_slug: str | None
    group_id: int | None
    user_id: int | None
    """Whose use is counted, unless it is shared."""

    @classmethod
    def of(cls, row: Budget) -> "Limit":
        slug = row.agent.slug if row.agent else None
        terms = row.name, row.scope, row.amount, row.measure, row.period
        return cls(row.pk, *terms, row.agent_id, slug, row.group_id, row.user_id)

    @property
    def is_rate(self) -> bool:
        return self.period == Budget.Period.MINUTE

    @property
    def is_for_each(self) -> bool:
        return self.scope in (Scope.MEMBERS, Scope.EVERYONE)

    @property
    def series(self) -> str:
        holder = f"group-{self.group_id}" if self.scope == Scope.GROUP else "all"
        holder = "person" if self.scope in PERSONAL else holder
        return f"{self.period}/{self.agent_id or 'any'}/{holder}"

    @property
    def meter_key(self) -> str:
        return f"{self.series}/{self.user_id}" if self.user_id else self.series


@lru_cache(maxsize=4)
def all_limits(stamp: uuid.UUID) -> tuple[Limit, ...]:
    rows = Budget.objects.select_related("agent").defer("agent__prompt", "agent__standing_notes")
    return tuple(map(Limit.of, rows))


@lru_cache(maxsize=4)
def _memberships(stamp: uuid.UUID) -> frozenset[tuple[int, int]]:
    groups = {limit.group_id for limit in all_limits(stamp) if limit.group_id}
    return frozenset(User.objects.filter(groups__in=groups).values_list("groups", "pk"))


@lru_cache(maxsize=4096)
def limits_of_person(stamp: uuid.UUID, user_id: int) -> tuple[Limit, ...]:
    """With whichever agent. Shared ones are among them."""
    shared, rivals = [], defaultdict(list)
    for limit in all_limits(stamp):
        is_outsider = limit.group_id and (limit.group_id, user_id) not in _memberships(stamp)
        if is_outsider or limit.user_id not in (None, user_id):
            continue
        if limit.scope in PERSONAL:
            rivals[limit.series, limit.measure].append(replace(limit, user_id=user_id))
        else:
            shared.append(limit)
    return (*(limit for each in rivals.values() for limit in _in_force(each)), *shared)


def _in_force(rivals: list[Limit]) -> Iterator[Limit]:
    """Of one person's budgets that count the same thing. Among groups, the largest holds."""
    nearest = min((limit.scope for limit in rivals), key=PERSONAL.index)
    found = [limit for limit in rivals if limit.scope == nearest]
    yield from [max(found, key=lambda limit: limit.amount)] if nearest == Scope.MEMBERS else found


def limits_on_run(stamp: uuid.UUID, user_id: int, agents: Collection[str]) -> tuple[Limit, ...]:
    """`agents` are the slugs of its own, and of those that handed the work down."""
    if not all_limits(stamp):
        return ()
    limits = limits_of_person(stamp, user_id)
    return tuple(each for each in limits if not each.agent_slug or each.agent_slug in agents)


def limits_on_overhead(limits: Collection[Limit], agent_id: int | None = None) -> tuple[Limit, ...]:
    """No person pays for it. It takes no share of a rate, which would shut people out."""
    return tuple(
        limit
        for limit in limits
        if limit.scope in (Scope.AGENT, Scope.SITE)
        and not limit.is_rate
        and (agent_id is None or limit.agent_id in (None, agent_id))
    )
