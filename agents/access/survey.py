"""Who can do what, and why. It decides nothing itself: it asks the objects that the gate asks."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

from django.db import models
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.access.live import Basis, Ground
from agents.business.live import Codes, LiveKind, live_kind
from agents.compiled import compiled_version
from agents.live import LiveAgent, LiveTool, live_tool, published_agents
from agents.models import ObjectGrant, ObjectKind, PinnedTool
from agents.rules.quorum import counts_for
from agents.rules.sign_off import Signers
from config.accounts.caller import Caller, caller_rows, read_caller
from config.accounts.models import ApiToken, User
from config.accounts.roles import BUILT_IN_GROUPS
from config.core.console.history import entries_about
from config.core.models import AuditEntry


class Right(models.TextChoices):
    AGENT = "agent", gettext_lazy("Agent")
    TOOL = "tool", gettext_lazy("Tool")
    VALUES = "values", gettext_lazy("Values")
    ROLE = "role", gettext_lazy("Role")
    APPROVER = "approver", gettext_lazy("Approver")
    TOKEN = "token", gettext_lazy("API token")


class Line(NamedTuple):
    """One right on one ground. A right that is held on two grounds has two lines."""

    right: Right
    name: str
    detail: str
    why: str
    until: datetime | None = None


def callers_among(people: QuerySet[User]) -> list[Caller]:
    rows = caller_rows(people).order_by("username")
    return [read_caller(list(own))[0] for _id, own in groupby(rows, key=lambda row: row[0])]


class Survey:
    """The site at one moment. Its number of queries does not grow with the number of people."""

    def __init__(self, stamp: uuid.UUID) -> None:
        self._stamp = stamp
        self.agents = published_agents(stamp)
        # Thousands of people share a few grounds, and gettext is slow.
        self._why = cache(_in_words)
        self._comes_with_agent = _("Comes with the agent")
        self._listed: dict[tuple[str, Codes, Codes], str] = {}

    def of_person(self, person: Caller) -> Iterator[Line]:
        if person.is_active:
            yield from self.uses_of(person)
            yield from self._roles(person)
            yield from self._signing(person)
            yield from self._tokens.get(person.id or 0, ())

    def uses_of(self, person: Caller) -> Iterator[Line]:
        through = defaultdict(list)
        for agent in self.agents:
            if lines := list(self._entry(agent, person)):
                yield from lines
                for key in self._tool_keys[agent.id]:
                    through[key].append(agent.slug)
        for key, slugs in sorted(through.items()):
            yield from self._tool(self._tools[key], ", ".join(slugs), person)
        for kind in self._kinds:
            yield from self._values(kind, None, person)

    def through_agent(self, agent: LiveAgent, person: Caller) -> list[Line]:
        """What differs between its users: why they are let in, restricted tools and values."""
        lines = list(self._entry(agent, person))
        if lines:
            tools = self.tools_of(agent)
            for tool in (each for each in tools if each.restriction):
                lines += self._tool(tool, "", person)
            taken = {declared.kind.name for tool in tools for declared in tool.declared}
            for kind in (each for each in self._kinds if each.name in taken):
                lines += self._values(kind, agent.scopes.get(kind.name), person)
        return lines

    def tools_of(self, agent: LiveAgent) -> list[LiveTool]:
        return [self._tools[key] for key in self._tool_keys[agent.id]]

    def _entry(self, agent: LiveAgent, person: Caller) -> Iterator[Line]:
        for ground in agent.grounds(person):
            yield Line(Right.AGENT, agent.slug, "", self._why(ground), ground.ends_at)

    def _tool(self, tool: LiveTool, through: str, person: Caller) -> Iterator[Line]:
        for ground in tool.grounds(person):
            why = self._why(ground) if tool.restriction else self._comes_with_agent
            yield Line(Right.TOOL, tool.key, through, why, ground.ends_at)

    def _values(self, kind: LiveKind, scope: Codes, person: Caller) -> Iterator[Line]:
        for ground in kind.grounds(person.id, person.groups):
            if codes := self._codes_in_words(kind, scope, ground.codes):
                holder = (kind.name, ground.group or person.id)
                by = ground.granted_by or self._granters.get(holder, "")
                why = self._why(ground._replace(granted_by=by, codes=None))
                yield Line(Right.VALUES, kind.name, codes, why, ground.ends_at)

    def _codes_in_words(self, kind: LiveKind, scope: Codes, granted: Codes) -> str:
        key = (kind.name, scope, granted)
        if key not in self._listed:
            is_all = scope is None and granted is None
            self._listed[key] = (
                _("All values") if is_all else ", ".join(kind.within(scope, granted))
            )
        return self._listed[key]

    def _roles(self, person: Caller) -> Iterator[Line]:
        if person.is_superuser:
            yield Line(Right.ROLE, _("administrator"), _("Every role"), _("Set on the account"))
        for role in BUILT_IN_GROUPS:
            if role in person.groups:
                yield Line(Right.ROLE, role, "", self._why(Ground(Basis.GROUP, role)))

    def _signing(self, person: Caller) -> Iterator[Line]:
        for signers, subjects in self._signers.items() if person.may_approve else ():
            if counts_for(signers, person.groups, waited_minutes=0):
                why = self._why(Ground(Basis.GROUP, signers.group))
            elif counts_for(signers, person.groups, waited_minutes=float("inf")):
                why = _("Member of %s, once a call is escalated") % signers.escalate_to
            else:
                continue
            yield Line(Right.APPROVER, signers.group, subjects, why)

    @cached_property
    def _tool_keys(self) -> Mapping[int, list[str]]:
        current = [agent.version.id for agent in self.agents if agent.version]
        pins = PinnedTool.objects.filter(version__in=current)
        keys = defaultdict(list)
        for agent_id, *key in sorted(
            pins.values_list("version__agent", "tool__server__name", "tool__name")
        ):
            keys[agent_id].append(".".join(key))
        return keys

    @cached_property
    def _tools(self) -> dict[str, LiveTool]:
        return {key: live_tool(self._stamp, key) for of in self._tool_keys.values() for key in of}

    @cached_property
    def _kinds(self) -> list[LiveKind]:
        names = ObjectKind.objects.filter(restricted=True).values_list("name", flat=True)
        return [kind for name in names if (kind := live_kind(self._stamp, name))]

    @cached_property
    def _granters(self) -> dict[tuple[str, object], str]:
        """Who last saved the standing grants of each holder. Only the audit log knows."""
        grants = ObjectGrant.objects.all()
        entries = AuditEntry.objects.filter(entries_about(grants, ObjectGrant)).order_by("number")
        actors = dict(entries.values_list("subject_id", "actor"))
        found = defaultdict(set)
        for pk, name, group, user_id in grants.values_list(
            "pk", "kind__name", "group__name", "user"
        ):
            found[name, group or user_id].add(actors.get(str(pk), ""))
        return {holder: ", ".join(sorted(names - {""})) for holder, names in found.items()}

    @cached_property
    def _signers(self) -> dict[Signers, str]:
        """What each approver group signs. Quorums and waits make no difference to who may."""
        found = defaultdict(set)

        def note(asked: Iterable[Signers], subject: str) -> None:
            for each in asked:
                found[
                    Signers(each.group, escalate_to=each.escalate_to, escalate_after_minutes=1)
                ].add(subject)

        for tool in self._tools.values():
            for rule in tool.catalogue_rules:
                note(rule.demand.signers, tool.key)
        for agent in self.agents:
            assert agent.version
            with suppress(ValueError):  # A version that cannot be read runs nothing.
                for key, pin in compiled_version(agent.version).tools.items():
                    for demanding in filter(None, [pin.approval, *pin.rules]):
                        note(demanding.demand.signers, f"{key} ({agent.slug})")
        return {signers: ", ".join(sorted(found[signers])) for signers in sorted(found)}

    @cached_property
    def _tokens(self) -> Mapping[int, list[Line]]:
        found = defaultdict(list)
        for token in ApiToken.objects.filter(revoked_at=None).select_related("issued_by"):
            if not token.has_expired:
                limits = ", ".join(token.scopes)
                limits += f" ({', '.join(token.agents)})" if token.agents else ""
                why = _("Issued by %s") % token.issued_by if token.issued_by else _("Issued")
                name = f"{token.prefix}… {token.name}".strip()
                found[token.user_id].append(Line(Right.TOKEN, name, limits, why, token.expires_at))
        return found


def _in_words(ground: Ground) -> str:
    words = {
        Basis.EVERYONE: _("Open to everyone who can sign in"),
        Basis.GROUP: _("Member of %s") % ground.group,
        Basis.NAMED: _("Named in person"),
        Basis.EDITOR: _("May edit it, as an owner or administrator"),
        Basis.REQUEST: _("Asked for it"),
    }[ground.basis]
    parts = {"ground": words, "who": ground.granted_by}
    return _("%(ground)s; granted by %(who)s") % parts if ground.granted_by else words
