"""Kinds, scopes and grants as frozen values, cached by the live stamp."""

import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from django.contrib.auth.models import Group

from agents.access.live import EVERYONE, Basis, Granted, Ground, granted_on, in_force
from agents.models import AgentScope, Declaration, ObjectKind
from agents.models.access import Topic
from agents.rules.conditions import loosely

Codes = frozenset[str] | None
"""None stands for all of them."""

_PADDING = re.compile(r"[\W_]+|(?<![0-9])0+(?=[0-9])")


def _roughly(text: str) -> str:
    return _PADDING.sub("", loosely(text))


@dataclass(frozen=True, eq=False)
class Values:
    labels: Mapping[str, str]
    """Of the active ones, by code."""
    retired: frozenset[str] = frozenset()

    def resembling(self, text: str) -> list[str]:
        """The codes that it is, or is the label of, but for case, marks and leading zeros."""
        return self._by_rough_text.get(_roughly(text), [])

    @cached_property
    def _by_rough_text(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for code, label in self.labels.items():
            for text in {_roughly(code), _roughly(label)} - {""}:
                index[text].append(code)
        return dict(index)


@dataclass(frozen=True, slots=True)
class LiveKind:
    name: str
    label: str
    values: Values
    restricted: bool = True
    user_grants: Mapping[int, list[Codes]] = field(default_factory=dict)
    group_grants: Mapping[str, list[Codes]] = field(default_factory=dict)
    granted: Granted = field(default_factory=dict)
    requestable: bool = False

    def reach(self, scope: Codes, user_id: int | None, groups: Collection[str]) -> "Reach":
        return Reach(self.values, scope, [each.codes for each in self.grounds(user_id, groups)])

    def within(self, scope: Codes, granted: Codes) -> "Reach":
        return Reach(self.values, scope, [granted])

    def grounds(self, user_id: int | None, groups: Collection[str]) -> Iterator[Ground]:
        if not self.restricted:
            yield EVERYONE
            return
        for codes in self.user_grants.get(user_id or 0, ()):
            yield Ground(Basis.NAMED, codes=codes)
        for name in sorted(groups):
            for codes in self.group_grants.get(name, ()):
                yield Ground(Basis.GROUP, name, codes=codes)
        yield from in_force(self.granted, user_id)


@dataclass(frozen=True, slots=True)
class Reach:
    """The values that one person may use through one agent."""

    values: Values
    scope: Codes
    grants: list[Codes]

    def covers(self, code: str) -> bool:
        in_scope = self.scope is None or code in self.scope
        return in_scope and any(codes is None or code in codes for codes in self.grants)

    def __contains__(self, code: str) -> bool:
        return code in self.values.labels and self.covers(code)

    def __iter__(self) -> Iterator[str]:
        """In the order of their codes. It never walks a long list to find a few."""
        if self.scope is not None:
            return filter(self.__contains__, sorted(self.scope))
        if None in self.grants:
            return iter(self.values.labels)
        granted = {code for codes in self.grants for code in codes or ()}
        return filter(self.__contains__, sorted(granted))


@dataclass(frozen=True, slots=True)
class Declared:
    path: str
    kind: LiveKind


_values: dict[int, tuple[uuid.UUID, Values]] = {}

caches_of_values: list[Callable[[], None]] = []
"""What clears each cache that holds Values. Old stamps would keep every earlier list in memory."""


def values_of(kind: ObjectKind) -> Values:
    """Only the latest are kept: one kind can have 200,000."""
    held = _values.get(kind.pk)
    if held is None or held[0] != kind.values_stamp:
        for clear in (live_kind.cache_clear, *caches_of_values) if held else ():
            clear()
        rows = sorted(kind.entries.order_by().values_list("code", "label", "active"))
        labels = {code: label for code, label, active in rows if active}
        retired = frozenset(code for code, _label, active in rows if not active)
        held = _values[kind.pk] = (kind.values_stamp, Values(labels, retired))
    return held[1]


@lru_cache(maxsize=256)
def live_kind(stamp: uuid.UUID, name: str) -> LiveKind | None:
    kind = ObjectKind.objects.filter(name=name).first()
    if kind is None:
        return None
    of_users: defaultdict[int, list[Codes]] = defaultdict(list)
    of_groups: defaultdict[str, list[Codes]] = defaultdict(list)
    grants = kind.grants.values_list("user", "group__name", "all_values", "codes")
    for user_id, group, all_values, codes in grants:
        held = of_users[user_id] if user_id else of_groups[group]
        held.append(None if all_values else frozenset(codes))
    return LiveKind(
        name,
        kind.label,
        values_of(kind),
        kind.restricted,
        dict(of_users),
        dict(of_groups),
        granted_on(stamp, Topic.KIND, kind.pk),
        kind.requestable,
    )


@lru_cache(maxsize=4)
def _declarations(stamp: uuid.UUID) -> dict[int, list[tuple[str, str]]]:
    by_tool = defaultdict(list)
    for tool_id, path, name in Declaration.objects.values_list("tool", "path", "kind__name"):
        by_tool[tool_id].append((path, name))
    return dict(by_tool)


def declared_on(stamp: uuid.UUID, tool_id: int) -> tuple[Declared, ...]:
    # A kind that was deleted since the declarations were read lets nothing through.
    return tuple(
        Declared(path, live_kind(stamp, name) or LiveKind(name, name, Values({})))
        for path, name in _declarations(stamp).get(tool_id, ())
    )


@lru_cache(maxsize=4)
def _scopes(stamp: uuid.UUID) -> dict[int, dict[str, frozenset[str]]]:
    by_agent: defaultdict[int, dict[str, frozenset[str]]] = defaultdict(dict)
    for agent_id, name, codes in AgentScope.objects.values_list("agent", "kind__name", "codes"):
        by_agent[agent_id][name] = frozenset(codes)
    return dict(by_agent)


def scopes_of(stamp: uuid.UUID, agent_id: int) -> Mapping[str, frozenset[str]]:
    return _scopes(stamp).get(agent_id, {})


@lru_cache(maxsize=2)
def groups_with_grants(stamp: uuid.UUID) -> dict[int, set[str]]:
    """By member. All at once, so that nobody's first turn costs a query."""
    by_user = defaultdict(set)
    groups = Group.objects.filter(pk__in=Group.objects.filter(object_grants__isnull=False))
    for user_id, name in groups.values_list("user", "name"):
        by_user[user_id].add(name)
    return dict(by_user)
