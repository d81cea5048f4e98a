"""Letting a failed run go on from its last block.

Failing gave each of its calls a result, so nothing is left to send: the model is simply asked
again, and whatever it proposes passes the gate as a new call.
"""

import uuid
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.live import usable_agent
from config.accounts.caller import Caller, present_caller
from config.accounts.roles import INTEGRATORS, PUBLISHERS
from config.core import audit, broadcast
from config.core.errors import Conflict, NotFound, TooManyRequests
from sessions.engine import leases
from sessions.engine.blocks import append_block
from sessions.engine.ending import own_run
from sessions.engine.starting import AgentStopped, admit_run
from sessions.models import Block, Run, Session
from sessions.rolled_back import rolled_back_among

MAX_AT_ONCE = 500


class CannotContinue(Conflict):
    code = "cannot_continue"


def continuable_runs() -> QuerySet[Run]:
    """Failed, the last of their session, and not refused by the provider for their content."""
    its_message = Block.objects.filter(run=OuterRef(OuterRef("pk")), kind=Block.Kind.USER)
    later_message = Block.objects.filter(
        session=OuterRef("session"), kind=Block.Kind.USER, pk__gt=its_message.values("pk")[:1]
    )
    refusal = Block.objects.filter(run=OuterRef("pk"), kind=Block.Kind.OMISSION)
    failed = Run.objects.filter(status=Run.Status.FAILED, parent=None, rehearsal=False)
    return failed.filter(~Exists(later_message), ~Exists(refusal), session__deleted_at=None)


def may_be_continued(run: Run) -> bool:
    if run.status != Run.Status.FAILED or rolled_back_among([run]):
        return False
    return continuable_runs().filter(pk=run.pk).exists()


def continue_run(run_id: uuid.UUID, *, actor: Caller) -> None:
    """Continue one's own run. One that is already going on, or complete, stays as it is."""
    _continue(own_run(run_id, actor), actor)


def failed_on_models(since: datetime, until: datetime) -> QuerySet[Run]:
    return continuable_runs().exclude(failed_model="").filter(stopped_at__range=(since, until))


def continue_runs(
    model: str, since: datetime, until: datetime, *, actor: Caller
) -> tuple[int, int]:
    """Continue everyone's runs that failed for want of this model. Gives (continued, skipped)."""
    actor.require_role(PUBLISHERS, INTEGRATORS)
    runs = failed_on_models(since, until).filter(failed_model=model).order_by("stopped_at")
    continued = skipped = 0
    for run in list(runs.select_related("session__agent").only("user", "session__agent__slug")):
        try:
            continued += _continue(run, actor)
        except (Conflict, NotFound, TooManyRequests):
            skipped += 1
        if continued == MAX_AT_ONCE:
            break
    return continued, skipped


@transaction.atomic
def _continue(found: Run, actor: Caller) -> bool:
    # A new message takes the session's row too, so only one of the two gets its turn.
    Session.objects.select_for_update(no_key=True).get(pk=found.session_id)
    run = leases.lock_run(found.pk)
    if run.status in (*Run.ACTIVE, Run.Status.COMPLETED):
        return False
    if rolled_back_among([run]):
        raise CannotContinue(
            _("This run's version, v%d, has been rolled back. Send a new message instead.")
            % run.version_number
        )
    if not may_be_continued(run):
        raise CannotContinue(
            _(
                "Only a failed run can be continued, while it is the last of its conversation, "
                "and not if the provider refused its content. Send a new message instead."
            )
        )
    requester, stamp = present_caller(run.user_id)
    agent = usable_agent(stamp, found.session.agent.slug, requester)
    if agent.stop_reason is not None:
        raise AgentStopped(_("This agent has been stopped: %s") % agent.stop_reason)
    assert run.version
    admit_run(run, agent.slug, run.version.snapshot, stamp)
    details = {"agent": agent.slug, "requester": requester.username, "model": run.failed_model}
    now = timezone.now()
    Run.objects.filter(pk=run.pk).update(
        status=Run.Status.RUNNING,
        error="",
        failed_model="",
        stopped_at=None,
        waited=run.waited + (now - (run.stopped_at or now)),
        needs_summary=True,
        deadline_at=now + timedelta(seconds=run.version.snapshot.timeout_seconds),
        lease_expires_at=now,
    )
    append_block(run.session_id, run.pk, Block.Kind.CONTINUED, str(uuid.uuid4()), "")
    audit.record("run.continued", run, actor=actor.username, details=details)
    broadcast.send_on_commit(leases.CLAIMABLE, run=str(run.pk))
    leases.announce_change(run.pk)
    return True
