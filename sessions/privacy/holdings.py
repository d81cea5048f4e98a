"""The list of where a person's data is held. Export and erasure both work from it.

Every foreign key to the user must be declared with `holds`. A test fails until it is.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from django.db import models
from django.dispatch import Signal

from config.accounts.models import User

erasing_person = Signal()
"""Sent with `person`, before any of their data goes, to whoever has drawn on it."""


class Fate(Enum):
    """What an erasure does with the rows."""

    REMOVED = auto()
    """With their history, and the details of their audit entries."""
    REVOKED = auto()
    """Removed too, but the audit log still says what the person was allowed, though not why."""
    KEPT = auto()
    """They refer to the pseudonym. Whatever empties them is a step of its own."""


@dataclass(frozen=True)
class Holding:
    name: str
    """Of its file in an export."""
    model: Any
    link: str
    """The path from a row to its person."""
    fate: Fate
    exported: tuple[str, ...]
    """Columns are named one by one, so that no secret gets into an export by default."""

    def rows_of(self, person: User) -> models.QuerySet[Any]:
        return self.model._base_manager.filter(**{self.link: person.pk})


HOLDINGS: list[Holding] = []
SENTENCES: list[tuple[Any, str]] = []


def holds(name: str, model: type[models.Model], link: str, fate: Fate, exported: str) -> None:
    HOLDINGS.append(Holding(name, model, link, fate, tuple(exported.split())))


def names_people(model: type[models.Model], *columns: str) -> None:
    """Declare text or JSON that the product writes usernames into.

    A text column whose name ends in `_by` is known to hold a username without this.
    """
    SENTENCES.extend((model, column) for column in columns)


def history_of(model: Any) -> Any:
    manager = getattr(model._meta, "simple_history_manager_attribute", None)
    return manager and getattr(model, manager).model
