"""Which version a person gets. Every process gives the same answer, with no query on a turn."""

import hashlib
import uuid
from dataclasses import dataclass, replace
from functools import lru_cache

from django.conf import settings
from django.utils.translation import gettext as _

from agents.candidates import GrayPlan
from agents.compiled import VersionKey, compiled_version
from agents.live import LiveAgent
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from gray_release.models import Release


@dataclass(frozen=True, slots=True)
class LiveRelease:
    id: int
    salt: uuid.UUID
    plan: GrayPlan
    candidate: VersionKey
    number: int


@dataclass(frozen=True, slots=True)
class Assignment:
    agent: LiveAgent
    """With the version that this person gets."""
    release: LiveRelease | None = None
    is_candidate: bool = False
    percent: int | None = None
    """Set if the hash decided."""

    @property
    def snapshot(self) -> Snapshot:
        assert self.agent.version
        return compiled_version(self.agent.version).snapshot


@lru_cache(maxsize=2)
def running_releases(stamp: uuid.UUID) -> dict[int, LiveRelease]:
    """By the agent's id."""
    rows = Release.objects.filter(status=Release.Status.RUNNING).select_related("candidate")
    return {
        row.agent_id: LiveRelease(
            row.pk,
            row.salt,
            row.plan,
            VersionKey(row.candidate.pk, row.candidate.digest),
            row.candidate.number,
        )
        for row in rows.defer("candidate__content")
    }


def place_of(salt: uuid.UUID, user_id: int | None) -> float:
    """From 0 to below 100. It never changes, so nobody leaves as the percentage grows."""
    digest = hashlib.sha256(f"{salt}:{user_id}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48 * 100


def assign(agent: LiveAgent, caller: Caller, stamp: uuid.UUID) -> Assignment:
    release = running_releases(stamp).get(agent.id)
    if release is None:
        return Assignment(agent)
    percent = None if _why_named(release.plan, caller) else release.plan.percent
    if percent is not None and place_of(release.salt, caller.id) >= percent:
        return Assignment(agent, release, False, percent)
    theirs = replace(agent, version=release.candidate, version_number=release.number)
    return Assignment(theirs, release, True, percent)


def explain(assignment: Assignment, caller: Caller) -> str:
    if (release := assignment.release) is None:
        return _("No candidate is running, so everyone gets the live version.")
    if assignment.percent is None:
        return _why_named(release.plan, caller)
    parts = {"place": int(place_of(release.salt, caller.id)) + 1, "percent": assignment.percent}
    if assignment.percent == 0:
        return _("They are not named for the candidate, and only those who are get it.")
    if assignment.is_candidate:
        return _("They drew place %(place)d of 100, and the first %(percent)d get it.") % parts
    return (
        _(
            "They are not named for the candidate. They drew place %(place)d of 100, and only "
            "the first %(percent)d get it."
        )
        % parts
    )


def _why_named(plan: GrayPlan, caller: Caller) -> str:
    if caller.username in plan.users:
        return _("They are named for the candidate.")
    if groups := caller.groups.intersection(plan.groups):
        return _("The candidate is for the group %s.") % ", ".join(sorted(groups))
    if settings.ENVIRONMENT in plan.environments:
        return _("The candidate is for the environment %s.") % settings.ENVIRONMENT
    return ""
