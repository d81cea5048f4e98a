"""Who is acting, as a frozen value that can leave the database thread."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from config.accounts.models import Scope, User
from config.accounts.roles import (
    CONVERSATION_READERS,
    INTEGRATORS,
    OPERATORS,
    PUBLISHERS,
    RUN_OVERRIDERS,
)
from config.core.errors import Forbidden
from config.core.models import Installation
from config.core.prepared import Select, Slot


class OutOfScope(Forbidden):
    code = "insufficient_scope"


@dataclass(frozen=True, slots=True)
class PresentedToken:
    id: int
    scopes: frozenset[str]
    agents: frozenset[str]
    """Empty for no limit."""


@dataclass(frozen=True, slots=True)
class Caller:
    id: int | None
    """None for a management command."""
    username: str
    groups: frozenset[str] = frozenset()
    is_superuser: bool = False
    is_active: bool = True
    is_service_account: bool = False
    approver_group: str = ""
    """Who approves what a service account would otherwise confirm itself."""
    token: PresentedToken | None = field(default=None, compare=False)
    """What the request came with. It only ever narrows what its user may do."""

    @classmethod
    def of(cls, user: Any) -> "Caller":
        groups = frozenset(group.name for group in user.groups.all())
        is_service = getattr(user, "is_service_account", False)
        approvers = user.approver_group.name if is_service and user.approver_group else ""
        rights = groups, user.is_superuser, user.is_active, is_service, approvers
        return cls(user.pk, user.username, *rights)

    @classmethod
    def command(cls, name: str) -> "Caller":
        """Whoever can run a command already holds the database and its keys."""
        return cls(None, name, is_superuser=True)

    @property
    def is_command(self) -> bool:
        return self.id is None

    @property
    def may_override_settings(self) -> bool:
        return self.has_role(OPERATORS, PUBLISHERS, INTEGRATORS, RUN_OVERRIDERS)

    @property
    def may_read_conversations(self) -> bool:
        """Other people's. No role includes it."""
        return self.has_role(CONVERSATION_READERS)

    def has_role(self, *roles: str) -> bool:
        return self.is_active and (self.is_superuser or not self.groups.isdisjoint(roles))

    def require_role(self, *roles: str) -> None:
        if not self.has_role(*roles):
            raise Forbidden(_("This needs the role %s.") % _(" or ").join(roles))

    def has_scope(self, *any_of: str) -> bool:
        return self.token is None or not self.token.scopes.isdisjoint(any_of)

    def require_scope(self, *any_of: str) -> None:
        if not self.has_scope(*any_of):
            raise OutOfScope(_("This needs a token with the scope %s.") % _(" or ").join(any_of))

    def reaches(self, slug: str) -> bool:
        """Whether the token is good for an agent. Its audience is another matter."""
        return self.token is None or not self.token.agents or slug in self.token.agents

    def require_reach(self, slug: str) -> None:
        if self.token and not self.reaches(slug):
            agents = ", ".join(sorted(self.token.agents))
            raise OutOfScope(_("This token is limited to the agents: %s.") % agents)

    def within_token(self, agent_field: str = "agent") -> Q:
        """The filter for rows of any agent."""
        slugs = self.token and self.token.agents
        return Q(**{f"{agent_field}__slug__in": slugs}) if slugs else Q()

    @property
    def may_approve(self) -> bool:
        """Anything at all: a call, a plan, an outcome, a review."""
        return self.is_active and not self.is_service_account and self.has_scope(Scope.APPROVE)

    def require_approver(self) -> None:
        if self.is_service_account:
            raise Forbidden(_("A service account can never approve. A person must do this."))
        self.require_scope(Scope.APPROVE)


def caller_rows(users: QuerySet[User], *more: str) -> QuerySet[Any, Any]:
    """One row per group. The live stamp rides along, which saves a run one query."""
    stamp = Subquery(Installation.objects.values("live_stamp")[:1])
    return users.annotate(stamp=stamp).values_list(
        *("id", "username", "is_superuser", "is_active", "groups__name", "stamp"),
        *("is_service_account", "approver_group__name", *more),
    )


def read_caller(
    rows: Sequence[Any], token: PresentedToken | None = None
) -> tuple[Caller, uuid.UUID]:
    user_id, username, is_superuser, is_active, _group, stamp, is_service, approvers = rows[0][:8]
    groups = frozenset(row[4] for row in rows if row[4])
    rights = groups, is_superuser, is_active, is_service, approvers or ""
    return Caller(user_id, username, *rights, token), stamp


_by_id = Select(
    lambda: caller_rows(User.objects.filter(pk=Slot("id", User, "id"))), keeps_plan=True
)


def present_caller(user_id: int | None) -> tuple[Caller, uuid.UUID]:
    """A user's rights at this moment, and the live stamp."""
    return read_caller(_by_id(id=user_id))
