"""What a change to an account does to its runs, its triggers and the calls that wait."""

import uuid
from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.models import EmbeddedVisit
from config.accounts.deactivation import access_ending
from config.accounts.models import User, approver_group_changed
from config.core.edits import current_actor
from config.core.stored_text import in_english
from sessions.approvals.recording import record, together
from sessions.approvals.service_accounts import address
from sessions.engine import leases
from sessions.engine.ending import stop_run
from sessions.models import Run, Signature, ToolCall, Trigger
from sessions.triggers.editing import pause_for_deactivation

State = ToolCall.State


@receiver(access_ending)
def _end_work(user: User, actor: str, **_rest: Any) -> dict[str, int]:
    # Every row is locked before anything is audited. Triggers first: they start runs.
    enabled = Trigger.objects.filter(acts_as=user, enabled=True).order_by("pk")
    triggers = list(enabled.select_for_update(no_key=True))
    active = Run.objects.filter(user=user, parent=None, status__in=Run.ACTIVE)
    signed = ToolCall.objects.filter(ToolCall.CAN_BE_TAKEN_BACK, signatures__user=user)
    _lock_trees([*active.values_list("pk", flat=True), *_roots_of(signed)])
    visits = EmbeddedVisit.objects.filter(user=user).delete()[0]
    runs = list(active)
    with in_english():
        for run in runs:
            stop_run(run, _("The account of whoever asked was deactivated."), actor)
    for trigger in triggers:
        pause_for_deactivation(trigger, actor)
    signatures = _void_signatures(list(signed), user, actor)
    return {
        "runs": len(runs),
        "triggers": len(triggers),
        "signatures": signatures,
        "visits": visits,
    }


def _void_signatures(calls: list[ToolCall], user: User, actor: str) -> int:
    """The audit chain keeps them. A call that was approved is pending again before it can leave."""
    Signature.objects.filter(user=user, call__in=calls).delete()
    with together():
        for call in calls:
            details = {"no_longer_count": [user.username]}
            record("call.signature_voided", call, actor, State.PENDING, details)
    _announce(calls)
    return len(calls)


@receiver(approver_group_changed)
def _readdress(user: User, **_rest: Any) -> None:
    waiting = ToolCall.objects.filter(
        ToolCall.WAITS_FOR_PERSON, requester=user, asked_at__isnull=False
    )
    _lock_trees(_roots_of(waiting))
    calls = [call for call in waiting if all(s.of_account for s in call.decision.demand.signers)]
    address(calls)
    ToolCall.objects.bulk_update(calls, ["signers", "reason"], batch_size=200)
    with together():
        for call in calls:
            record("call.readdressed", call, current_actor(), None, {"signers": call.signers})
    _announce(calls)


def _roots_of(calls: QuerySet[ToolCall]) -> list[uuid.UUID]:
    return [root or run for run, root in calls.values_list("run", "run__root").distinct()]


def _lock_trees(roots: Iterable[uuid.UUID]) -> None:
    for root in sorted(set(roots)):
        leases.lock_run(root)


def _announce(calls: list[ToolCall]) -> None:
    for root in set(_roots_of(ToolCall.objects.filter(pk__in=[call.pk for call in calls]))):
        leases.announce_change(root)
