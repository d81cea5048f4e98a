"""Taking up a run that nobody works on: one that has stopped waiting, or whose process died."""

import uuid

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.compiled import VersionKey, compiled_version
from agents.live import live_model
from config.core.installation import read_live_stamp
from sessions.approvals import transitions
from sessions.engine import leases
from sessions.engine.active import ActiveRun
from sessions.models import Block, Run, ToolCall


@transaction.atomic
def claim_run(run_id: uuid.UUID) -> ActiveRun | None:
    lease = leases.new_lease()
    lapsed = Run.objects.filter(
        pk=run_id, status=Run.Status.RUNNING, lease_expires_at__lte=timezone.now()
    )
    if not lapsed.update(lease=lease, lease_expires_at=leases.next_expiry()):
        return None
    run = Run.objects.select_related("version__agent").get(pk=run_id)
    for call in run.calls.filter(state=ToolCall.State.SENDING):
        if call.is_write or call.mode != "none":
            why = _("the server stopped while it was being sent")
            transitions.lose_answer(call, run.session_id, why)
        else:
            transitions.move(call, ToolCall.State.APPROVED)
    version = VersionKey(run.version_id, run.version.digest)
    compiled = compiled_version(version)
    return ActiveRun(
        id=run.pk,
        lease=lease,
        session_id=run.session_id,
        user_id=run.user_id,
        agent_id=run.version.agent_id,
        agent_slug=run.version.agent.slug,
        version=version,
        agent=compiled,
        model=live_model(read_live_stamp(), compiled.snapshot.model.name),
        rehearsal=run.rehearsal,
        deadline_at=run.deadline_at,
        blocks=[],  # Read once its open calls have ended.
        steps_taken=run.blocks.filter(kind=Block.Kind.ASSISTANT).count(),
    )
