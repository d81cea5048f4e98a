"""Which of an agent's versions were rolled back as candidates, and why."""

from collections.abc import Collection
from typing import NamedTuple

from agents.models import Agent
from config.core import audit


class Rollback(NamedTuple):
    evidence: list[str]
    was_live_later: bool


def rollbacks_of(agent: Agent, numbers: Collection[int]) -> dict[int, Rollback]:
    """By the version's number. The live version is left out."""
    ended = agent.versions.filter(number__in=numbers, release__status="rolled_back")
    evidence = dict(
        ended.exclude(pk=agent.current_version_id or 0).values_list("number", "release__evidence")
    )
    if not evidence:
        return {}
    # Once its release has ended, a candidate can go live in no other way.
    moves = audit.entries_of(agent, "agent.rolled_back")
    made_live = {move["after"] for move in moves.values_list("payload", flat=True) if move}
    return {number: Rollback(why, number in made_live) for number, why in evidence.items()}
