"""Spending on a tab: look for room, ask the model, and settle."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from django.db import transaction

from agents.llm.assembly import Answer
from agents.llm.budgets import periods
from agents.llm.budgets.limits import Limit, all_limits, limits_on_overhead, limits_on_run
from agents.llm.budgets.meters import Measure, Standing, Use, add_to_meters, read_meters
from agents.llm.budgets.pricing import has_price, use_of
from agents.llm.budgets.wording import NoPrice, refusal_for
from agents.llm.endpoint import ModelEndpoint
from agents.llm.wire import ModelRequest
from agents.models import Overhead
from config.core.installation import read_live_stamp
from config.core.prepared import Insert

Purpose = Overhead.Purpose

_add_overhead = Insert(
    Overhead,
    "ON CONFLICT (agent_id, day, purpose) DO UPDATE SET "
    + ", ".join(
        f"{column} = {Overhead._meta.db_table}.{column} + excluded.{column}"
        for column in ("tokens", "nanodollars", "unpriced_tokens")
    ),
)


@dataclass(slots=True)
class Tab:
    limits: tuple[Limit, ...]
    overhead: tuple[int, Purpose] | None = None
    """The agent's id and the kind of work, if no person pays."""
    _unsettled: list[tuple[Use, bool]] = field(default_factory=list)
    """Each with whether its model has a price."""

    @classmethod
    def of_agent(cls, agent_id: int, purpose: Purpose) -> "Tab":
        limits = limits_on_overhead(all_limits(read_live_stamp()), agent_id)
        return cls(limits, (agent_id, purpose))

    @classmethod
    def of_person(cls, stamp: uuid.UUID, user_id: int, *agent_slugs: str) -> "Tab":
        return cls(limits_on_run(stamp, user_id, agent_slugs))

    @property
    def is_kept(self) -> bool:
        return bool(self.limits or self.overhead)

    def lacks_price(self, model: ModelEndpoint) -> NoPrice | None:
        in_money = (limit for limit in self.limits if limit.measure == Measure.DOLLARS)
        limit = None if has_price(model) else next(in_money, None)
        return NoPrice(limit, model.name) if limit else None

    def admit_run(self, model: ModelEndpoint) -> list[Standing]:
        """Count one more run, or raise OverBudget. The caller's transaction then takes it back."""
        if refusal := self.lacks_price(model):
            raise refusal
        if any(limit.measure == Measure.RUNS for limit in self.limits):
            standings = add_to_meters(self.limits, Use(runs=1))
        else:
            standings = read_meters(self.limits)
        _refuse_for([each for each in standings if _leaves_no_run(each)])
        return standings

    def require_room(self, model: ModelEndpoint) -> None:
        """For one more model call. Raises OverBudget."""
        if refusal := self.lacks_price(model):
            raise refusal
        standings = read_meters([each for each in self.limits if each.measure != Measure.RUNS])
        _refuse_for([each for each in standings if each.is_used_up])

    def note(self, model: ModelEndpoint, request: ModelRequest, answer: Answer) -> None:
        """It makes no query, so a task that is being cancelled can call it."""
        if self.is_kept:
            self._unsettled.append((use_of(model, request, answer), has_price(model)))

    def settle(self) -> list[Standing]:
        noted, self._unsettled = self._unsettled, []
        if not noted:
            return []
        use = Use(*map(sum, zip(*(each for each, _is_priced in noted), strict=True)))
        if not self.overhead:
            return add_to_meters(self.limits, use)
        row = Overhead(
            agent_id=self.overhead[0],
            day=periods.today(),
            purpose=self.overhead[1],
            tokens=use.tokens,
            nanodollars=use.nanodollars,
            unpriced_tokens=sum(each.tokens for each, is_priced in noted if not is_priced),
        )
        with transaction.atomic():
            _add_overhead(row)
            return add_to_meters(self.limits, use)

    @contextmanager
    def spending(self, *models: ModelEndpoint) -> Iterator["Tab"]:
        """For sync code, around calls to these models. Raises OverBudget."""
        for model in models:
            self.require_room(model)
        try:
            yield self
        finally:
            self.settle()


def _leaves_no_run(standing: Standing) -> bool:
    if standing.limit.measure == Measure.RUNS:  # The new run is in the count.
        return standing.used > standing.limit.amount
    return standing.is_used_up


def _refuse_for(used_up: list[Standing]) -> None:
    """Names the one that resets last: trying again before then is of no use."""
    if used_up:
        raise refusal_for(max(used_up, key=lambda standing: standing.span.ends_at))
