"""Who is acting, as a frozen value that can leave the database thread."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, Subquery
from django.utils.translation import gettext as _

from config.accounts.models import User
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


@dataclass(frozen=True, slots=True)
class Caller:
    id: int | None
    """None for a management command."""
    username: str
    groups: frozenset[str] = frozenset()
    is_superuser: bool = False
    is_active: bool = True

    @classmethod
    def of(cls, user: Any) -> "Caller":
        groups = frozenset(group.name for group in user.groups.all())
        return cls(user.pk, user.username, groups, user.is_superuser, user.is_active)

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


def caller_rows(users: QuerySet[User]) -> QuerySet[Any, Any]:
    """One row per group. The live stamp rides along, which saves a run one query."""
    stamp = Subquery(Installation.objects.values("live_stamp")[:1])
    return users.annotate(stamp=stamp).values_list(
        "id", "username", "is_superuser", "is_active", "groups__name", "stamp"
    )


def read_caller(rows: Sequence[Any]) -> tuple[Caller, uuid.UUID]:
    user_id, username, is_superuser, is_active, _group, stamp = rows[0]
    groups = frozenset(row[4] for row in rows if row[4])
    return Caller(user_id, username, groups, is_superuser, is_active), stamp


_by_id = Select(lambda: caller_rows(User.objects.filter(pk=Slot("id", User, "id"))))


def present_caller(user_id: int | None) -> tuple[Caller, uuid.UUID]:
    """A user's rights at this moment, and the live stamp."""
    return read_caller(_by_id(id=user_id))
