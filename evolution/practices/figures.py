"""Every figure about an agent's trails. No model has a part in the counting."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from pydantic import BaseModel, Field

from agents.rules.conditions import loosely
from evolution.practices.trails import Decided, Trail

MAX_REASONS = 10
MAX_WORDING_LENGTH = 300
MOST_ROUNDS = 4


class Topic(TextChoices):
    """A fixed list, so that a reason can be named to those who may not read its words."""

    AMOUNT = "amount", _("Wrong amount")
    DETAILS = "details", _("Wrong party or details")
    DUPLICATE = "duplicate", pgettext_lazy("noun", "Duplicate")
    DOCUMENTS = "documents", _("Missing documents or explanation")
    OPEN_ITEMS = "open_items", _("Open credits or disputes")
    TIMING = "timing", _("Timing")
    POLICY = "policy", _("Policy or budget")
    OTHER = "other", _("Other")


class Group(NamedTuple):
    wording: str
    topic: str = ""


class Reason(BaseModel):
    wording: str | None = Field(description="Null unless you may read conversations.")
    topic: str = Field(description="Empty if no model has grouped it.")
    trails: int
    approved: int
    mean_rounds: float | None = Field(description="Of those that were approved.")

    @property
    def topic_label(self) -> str:
        return self.topic and str(Topic(self.topic).label)


class Figures(BaseModel):
    trails: int
    approved: int
    first_pass: int
    rounds: list[int] = Field(description="Approved in 1, 2, 3, and 4 or more rounds.")
    median_seconds: int | None
    p90_seconds: int | None
    reasons: list[Reason]

    @property
    def first_pass_percent(self) -> float:
        return 100 * self.first_pass / self.trails if self.trails else 0


def reason_key(call: Decided) -> str:
    return loosely(call.reason or "").rstrip(".!。")


def groups_by_wording(trails: Sequence[Trail]) -> dict[str, Group]:
    """The most frequent first. Letter case, spacing and a full stop make no other reason."""
    counts: Counter[str] = Counter()
    wordings: dict[str, str] = {}
    for trail in trails:
        its_own = {reason_key(call): call.reason or "" for call in trail.rejections}
        counts.update(its_own.keys())
        wordings |= its_own
    return {key: Group(wordings[key]) for key, _count in counts.most_common()}


def figures_of(trails: Sequence[Trail], groups: Mapping[str, Group], since: datetime) -> Figures:
    rounds = Counter(min(trail.rounds, MOST_ROUNDS) for trail in trails if trail.approval)
    calls = {call.id: call for trail in trails for call in trail.calls if call.asked_at >= since}
    waits = sorted((call.decided_at - call.asked_at).total_seconds() for call in calls.values())
    by_group = defaultdict(list)
    for trail in trails:
        for group in {groups[reason_key(call)] for call in trail.rejections}:
            by_group[group].append(trail)
    top = sorted(by_group, key=lambda group: (-len(by_group[group]), group))[:MAX_REASONS]
    return Figures(
        trails=len(trails),
        approved=rounds.total(),
        first_pass=rounds[1],
        rounds=[rounds[number] for number in range(1, MOST_ROUNDS + 1)],
        median_seconds=_percentile(waits, 0.5),
        p90_seconds=_percentile(waits, 0.9),
        reasons=[_reason(group, by_group[group]) for group in top],
    )


def _percentile(ordered: list[float], share: float) -> int | None:
    return round(ordered[math.ceil(share * len(ordered)) - 1]) if ordered else None


def _reason(group: Group, trails: list[Trail]) -> Reason:
    rounds = [trail.rounds for trail in trails if trail.approval]
    return Reason(
        wording=group.wording[:MAX_WORDING_LENGTH],
        topic=group.topic,
        trails=len(trails),
        approved=len(rounds),
        mean_rounds=round(sum(rounds) / len(rounds), 1) if rounds else None,
    )
