"""A request from a chat that is embedded in another system is confined to one agent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.db.models import Q

from config.accounts.models import User


@dataclass(frozen=True, slots=True)
class Confinement:
    agent_id: int
    user: User


_confinement: ContextVar[Confinement | None] = ContextVar("confinement", default=None)


def present_confinement() -> Confinement | None:
    return _confinement.get()


@contextmanager
def confined(confinement: Confinement) -> Iterator[None]:
    token = _confinement.set(confinement)
    try:
        yield
    finally:
        _confinement.reset(token)


def within_reach(agent_field: str = "agent") -> Q:
    """The filter for a list that spans agents."""
    confinement = present_confinement()
    return Q(**{agent_field: confinement.agent_id}) if confinement else Q()
