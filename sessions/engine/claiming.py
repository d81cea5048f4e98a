"""Taking up a run that nobody works on: one that has stopped waiting, or whose process died."""

import uuid

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import LanguageModel
from config.core.installation import read_live_stamp
from sessions.approvals import transitions
from sessions.engine import leases
from sessions.engine.activating import activate
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.ending import end_in_failure
from sessions.engine.staging import STAGED
from sessions.models import Run, ToolCall


@transaction.atomic
def claim_run(run_id: uuid.UUID, *, staged: bool = False) -> ActiveRun | None:
    lease = leases.new_lease()
    if not Run.objects.filter(STAGED if staged else ~STAGED, pk=run_id).exists():
        return None
    leases.lock_run(run_id)
    lapsed = Run.objects.filter(
        pk=run_id, status=Run.Status.RUNNING, stopped_at=None, lease_expires_at__lte=timezone.now()
    )
    if not lapsed.update(lease=lease, lease_expires_at=leases.next_expiry()):
        return None
    run = Run.objects.select_related("version", "session__agent", "user").get(pk=run_id)
    for call in run.calls.filter(state=ToolCall.State.SENDING):
        if call.is_write or call.mode != "none" or not call.layer:
            why = _("the server stopped while it was being sent")
            transitions.lose_answer(call, run.session_id, why)
        else:
            transitions.move(call, ToolCall.State.APPROVED)
    agent = run.session.agent
    try:
        active = activate(
            run,
            agent_id=agent.pk,
            slug=agent.slug,
            version=run.version_key,
            stamp=read_live_stamp(),
        )
    except LanguageModel.DoesNotExist:  # Only a version protects its model from deletion.
        end_in_failure(run.pk, run.session_id, RunFailure(_("The run's model has been deleted.")))
        return None
    active.username, active.version_number = run.user.username, run.version_number
    return active
