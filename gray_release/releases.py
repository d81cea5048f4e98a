"""Starting, changing and ending a release. Each happens under its agent's lock, and is audited."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from agents.alerts import close_alert
from agents.candidates import GrayPlan, candidate_published, version_made_current
from agents.models import AgentVersion
from agents.publishing import lock_agent, make_current
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core import audit
from config.core.checking import validate
from config.core.errors import Conflict, Invalid
from config.core.installation import renew_live_stamp
from gray_release.models import Release

logger = logging.getLogger(__name__)

Status = Release.Status


@receiver(candidate_published)
def _start(version: AgentVersion, plan: GrayPlan, actor: Caller, **_kwargs: Any) -> None:
    agent = version.agent
    assert agent.current_version
    for earlier in agent.releases.filter(status=Status.RUNNING):
        why = gettext_noop("Version %d replaced it.") % version.number
        _end(earlier, Status.ROLLED_BACK, actor, [why])
    release = agent.releases.create(
        candidate=version, stable=agent.current_version, settings=plan.model_dump()
    )
    _record("release.started", release, actor, **release.settings)


@receiver(version_made_current)
def _end_with_a_new_live_version(version: AgentVersion, actor: Caller, **_kwargs: Any) -> None:
    for release in Release.objects.filter(agent=version.agent_id, status=Status.RUNNING):
        status = Status.PROMOTED if release.candidate_id == version.pk else Status.ROLLED_BACK
        _end(release, status, actor, [gettext_noop("Version %d was made live.") % version.number])


def lock_running(release_id: int) -> Release:
    lock_agent(Release.objects.values_list("agent", flat=True).get(pk=release_id))
    release = Release.objects.select_related("agent", "candidate", "stable").get(pk=release_id)
    if release.status != Status.RUNNING:
        raise Conflict(_("This release has ended: %s.") % release.get_status_display().lower())
    return release


@transaction.atomic
def change_plan(
    release_id: int, changes: dict[str, Any], *, actor: Caller, evidence: Sequence[str] = ()
) -> Release:
    actor.require_role(PUBLISHERS)
    release = lock_running(release_id)
    before, plan = release.plan, validate(GrayPlan, release.settings | changes)
    if plan.kind != before.kind:
        raise Invalid(_("The kind of a release is final."), field="kind")
    if plan.kind == "ab_test" and plan.percent != before.percent:
        raise Invalid(_("An A/B test keeps its share. Start a new one."), field="percent")
    plan.check_split()
    plan.model_copy(update={n: () for n in ("users", "groups") if n not in changes}).check_names()
    if changed := {name for name, value in plan if value != getattr(before, name)}:
        release.settings = plan.model_dump()
        if "percent" in changed:
            release.step_started_at = timezone.now()
        release.save()
        was, now = before.model_dump(include=changed), plan.model_dump(include=changed)
        _record("release.changed", release, actor, before=was, after=now, evidence=evidence)
    return release


@transaction.atomic
def set_paused(release_id: int, is_paused: bool, *, actor: Caller) -> Release:
    actor.require_role(PUBLISHERS)
    release = lock_running(release_id)
    if release.is_paused != is_paused:
        release.is_paused = is_paused
        release.save()
        _record("release.paused" if is_paused else "release.resumed", release, actor)
    return release


@transaction.atomic
def promote(release_id: int, *, actor: Caller, evidence: Sequence[str] = ()) -> Release:
    """It needs no second review: the stable version is the one that it was reviewed against."""
    actor.require_role(PUBLISHERS)
    release = lock_running(release_id)
    _end(release, Status.PROMOTED, actor, evidence)
    make_current(release.agent, release.candidate, "agent.published", actor)
    return release


@transaction.atomic
def abort(release_id: int, *, actor: Caller, evidence: Sequence[str] = ()) -> Release:
    """Everyone gets the stable version again. That is safe, so the agent's editors may too."""
    release = lock_running(release_id)
    if not release.agent.can_be_edited_by(actor):
        actor.require_role(PUBLISHERS)
    _end(release, Status.ROLLED_BACK, actor, evidence)
    return release


def _end(release: Release, status: str, actor: Caller, evidence: Sequence[str]) -> None:
    release.status, release.evidence = status, [*evidence]
    release.ended_at, release.ended_by = timezone.now(), actor.username
    release.save()
    for topic in ("ask", "doubt", "worse", "split"):
        close_alert(f"release/{release.pk}/{topic}")
    _record(f"release.{status}", release, actor, evidence=release.evidence)
    if status == Status.ROLLED_BACK:
        facts = release.candidate.number, release.agent.slug, actor.username
        line = "The candidate v%d of %s was rolled back by %s"
        transaction.on_commit(partial(logger.warning, line, *facts))


def _record(action: str, release: Release, actor: Caller, **details: object) -> None:
    details = {"version": release.candidate.number, **details}
    audit.record(action, release.agent, actor=actor.username, details=details)
    renew_live_stamp()
