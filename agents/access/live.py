"""Why a person has access. Whatever enforces access, and whatever explains it, asks for grounds.

Grants are cached by the live stamp, which does not change when one ends. So a grant is cached with
its end, and held to the clock each time that it is used.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from django.utils import timezone

from agents.models.access import AccessRequest, ToolRestriction, Topic
from config.accounts.caller import Caller


class Basis(Enum):
    EVERYONE = auto()
    GROUP = auto()
    NAMED = auto()
    EDITOR = auto()
    REQUEST = auto()


class Ground(NamedTuple):
    basis: Basis
    group: str = ""
    granted_by: str = ""
    ends_at: datetime | None = None
    codes: frozenset[str] | None = None
    """Of a kind. None stands for all of them."""


Granted = Mapping[int, Sequence[Ground]]
"""By the id of the person."""

EVERYONE = Ground(Basis.EVERYONE)


def in_force(granted: Granted, user_id: int | None) -> Iterator[Ground]:
    for ground in granted.get(user_id or 0, ()):
        if ground.ends_at and timezone.now() < ground.ends_at:
            yield ground


def as_member(groups: frozenset[str], caller: Caller) -> Iterator[Ground]:
    return (Ground(Basis.GROUP, name) for name in sorted(groups & caller.groups))


@dataclass(frozen=True, slots=True)
class Restriction:
    groups: frozenset[str] = frozenset()
    people: frozenset[int] = frozenset()
    granted: Granted = field(default_factory=dict, hash=False)
    requestable: bool = False

    def grounds(self, caller: Caller) -> Iterator[Ground]:
        yield from as_member(self.groups, caller)
        if caller.id in self.people:
            yield Ground(Basis.NAMED)
        yield from in_force(self.granted, caller.id)


@lru_cache(maxsize=4)
def _granted(stamp: uuid.UUID) -> dict[tuple[Topic, int], dict[int, list[Ground]]]:
    found: dict[tuple[Topic, int], dict[int, list[Ground]]] = defaultdict(dict)
    rows = AccessRequest.objects.filter(
        state=AccessRequest.State.GRANTED, ends_at__gt=timezone.now()
    ).values_list("requester", "decided_by", "ends_at", "granted_codes", *Topic.values)
    for user_id, by, ends_at, codes, *ids in rows:
        subject = next((topic, pk) for topic, pk in zip(Topic, ids, strict=True) if pk)
        ground = Ground(Basis.REQUEST, "", by, ends_at, frozenset(codes))
        found[subject].setdefault(user_id, []).append(ground)
    return dict(found)


def granted_on(stamp: uuid.UUID, topic: Topic, subject_id: int) -> Granted:
    return _granted(stamp).get((topic, subject_id), {})


@lru_cache(maxsize=4)
def restrictions(stamp: uuid.UUID) -> dict[int, Restriction]:
    """By the id of the tool."""
    return {
        row.tool_id: Restriction(
            frozenset(group.name for group in row.groups.all()),
            frozenset(person.pk for person in row.people.all()),
            granted_on(stamp, Topic.TOOL, row.tool_id),
            row.requestable,
        )
        for row in ToolRestriction.objects.prefetch_related("groups", "people")
    }
