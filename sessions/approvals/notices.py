"""E-mails and webhooks about approvals: one of each kind for a whole batch.

They name no argument and no result, and their link only opens the inbox.
"""

import uuid
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils import timezone

from agents.models import Webhook
from config.accounts.mail import email_person
from config.accounts.models import User
from config.core.installation import absolute_url
from config.core.jobs import NotYet
from config.core.notifications.outbox import queue_webhook
from config.core.prepared import Select, Slot
from sessions.approvals.recording import call_moved
from sessions.approvals.signatures import possible_signers
from sessions.batches.pausing import pause_changed, sendable_calls
from sessions.engine.leases import lock_run
from sessions.models import Batch, BatchNotice, ToolCall

Event = BatchNotice.Event
State = ToolCall.State

REMIND_AT_THE_LATEST = timedelta(hours=24)
REST_OF_THE_BATCH = timedelta(seconds=5)
"""Each call has its own clock, and those of one batch run within this of each other."""

_open_approval_among_rows = Select(
    lambda: (
        ToolCall.objects.filter(batch=Slot("batch", Batch, "call"), answered__in=[False])
        .filter(~ToolCall.ENDED, asked_at__isnull=False)
        .values_list("id")[:1]
    )
)


@receiver(call_moved)
def plan_notices(call: ToolCall, was: str | None = None, **_: Any) -> None:
    if not call.asked_at or (call.waits_for_signatures and was == State.PENDING):
        return  # The second: one more signature, and still not enough.
    if call.waits_for_signatures:
        _plan_news(call, Event.REQUESTED)
        wait = _time_to_reminder(call)
        _plan_once(call, Event.REMINDER, str(wait), timezone.now() + wait)
        for minutes in {s["escalate_after_minutes"] for s in call.signers if s["escalate_to"]}:
            opens_at = call.asked_at + timedelta(minutes=minutes) + REST_OF_THE_BATCH
            _plan_once(call, Event.ESCALATED, str(minutes), opens_at)
    elif call.state == State.UNKNOWN:
        _plan_news(call, Event.UNKNOWN)
    elif call.has_expired:
        due_at = timezone.now() + REST_OF_THE_BATCH
        _plan_once(call, Event.EXPIRED, str(call.expires_in_minutes), due_at)
    if call.has_ended and not _has_open_approvals(call):
        _plan_news(call, Event.OUTCOME)


@receiver(pause_changed)
def _plan_news_of_pause(batch: Batch, **_: Any) -> None:
    if batch.pause_reason:
        _plan_news(batch.call, Event.PAUSED)


def _time_to_reminder(call: ToolCall) -> timedelta:
    return min(timedelta(minutes=call.expires_in_minutes / 2), REMIND_AT_THE_LATEST)


def _plan_once(call: ToolCall, event: str, occasion: str, due_at: datetime) -> None:
    notice = BatchNotice(
        run_id=call.run_id, turn=call.turn, event=event, occasion=occasion, due_at=due_at
    )
    BatchNotice.objects.bulk_create([notice], ignore_conflicts=True)


def _plan_news(call: ToolCall, event: str) -> None:
    """A notice of the batch that has not gone out yet will tell of this call too."""
    if not BatchNotice.objects.filter(turn=call.turn, event=event, is_told=False).exists():
        _plan_once(call, event, uuid.uuid4().hex, timezone.now())


def _has_open_approvals(call: ToolCall) -> bool:
    # By its index first: the search below reads every row that has been sent before it finds one.
    if call.batch_id and _open_approval_among_rows(batch=call.batch_id):
        return True
    batch = ToolCall.objects.filter(run=call.run_id, turn=call.turn, asked_at__isnull=False)
    return batch.exclude(ToolCall.ENDED).exists()


@transaction.atomic
def tell_people(notice: BatchNotice) -> None:
    lock_run(notice.run_id)  # A call that moves now is either in this notice or gets a new one.
    BatchNotice.objects.filter(pk=notice.pk).update(is_told=True)
    rows = ToolCall.objects.filter(run=notice.run_id, turn=notice.turn).order_by("position")
    under_way = rows.filter(Q(state=State.SENDING) | Q(pk__in=sendable_calls(notice.run_id)))
    if notice.event in (Event.REQUESTED, Event.UNKNOWN) and under_way.exists():
        raise NotYet  # More of the batch may be about to join.
    batch = list(rows.select_related("requester", "agent").prefetch_related("signatures"))
    calls = [call for call in batch if _is_about(notice, call)]
    if not calls or (notice.event == Event.OUTCOME and all(call.has_expired for call in calls)):
        return
    key = f"approval/{notice.pk}"
    link = absolute_url(f"/approvals/batch/{notice.turn}/")
    for person, theirs in _recipients(notice.event, calls).items():
        email_person(
            key, person, "approvals/notice.txt", _email_context(notice.event, theirs, link)
        )
    root = notice.run.outermost
    agents = {calls[0].agent_id, root.session.agent_id}
    for webhook in Webhook.objects.filter(agent__in=agents, enabled=True):
        data = {**_webhook_data(calls, link), "run": root.pk}
        queue_webhook(key, webhook.url, webhook.secret, event=f"approval.{notice.event}", data=data)


def _is_about(notice: BatchNotice, call: ToolCall) -> bool:
    event = notice.event
    if event == Event.PAUSED:
        return call.state == State.APPROVED
    if not call.asked_at:
        return False
    if event == Event.REMINDER:
        return call.waits_for_signatures and notice.occasion == str(_time_to_reminder(call))
    if event == Event.UNKNOWN:
        return call.state == State.UNKNOWN
    if event == Event.EXPIRED:
        return call.has_expired
    if event == Event.ESCALATED:
        return call.waits_for_signatures and any(signers["escalate_to"] for signers in call.signers)
    return event == Event.OUTCOME or call.waits_for_signatures


def _recipients(event: str, calls: list[ToolCall]) -> dict[User, list[ToolCall]]:
    """Nobody is told of what they have just asked for or decided themselves."""
    requester = calls[0].requester
    recipients: defaultdict[User, list[ToolCall]] = defaultdict(list)
    signers_for: dict[object, list[User]] = {}
    for call in calls:
        demand = call.decision.demand
        if demand not in signers_for:
            signers_for[demand] = possible_signers(call)
        signed = {signature.user_id for signature in call.signatures.all()}
        yet_to_sign = [person for person in signers_for[demand] if person.pk not in signed]
        people = {
            Event.REQUESTED: [person for person in yet_to_sign if person != requester],
            Event.REMINDER: yet_to_sign,
            Event.ESCALATED: yet_to_sign,
            Event.EXPIRED: [requester],
            Event.UNKNOWN: [requester, *signers_for[demand]],
            Event.PAUSED: [requester, *signers_for[demand]],
            Event.OUTCOME: [requester] if call.signers or call.state == State.FAILED else [],
        }[Event(event)]
        for person in dict.fromkeys(people):
            recipients[person].append(call)
    return recipients


def _email_context(event: str, calls: list[ToolCall], link: str) -> dict[str, object]:
    expiries = [call.expires_at for call in calls if call.expires_at]
    return {
        "event": event,
        "count": len(calls),
        "agent": calls[0].agent.name,
        "requester": calls[0].requester.display_name,
        # Called by the template, and so in the reader's language.
        "lines": lambda: Counter((call.tool, call.standing) for call in calls).items(),
        "rejections": dict.fromkeys(
            signature.reason
            for call in calls
            for signature in call.signatures.all()
            if not signature.approves
        ),
        "expires_at": min(expiries, default=None),
        "link": link,
    }


def _webhook_data(calls: list[ToolCall], link: str) -> dict[str, object]:
    return {
        "agent": calls[0].agent.slug,
        "requester": calls[0].requester.username,
        "url": link,
        "approvals": [
            {
                "id": call.pk,
                "tool": call.tool,
                "status": call.state,
                "review": call.review or None,
                "approvers": [{"group": s["group"], "quorum": s["quorum"]} for s in call.signers],
                "expires_at": call.expires_at,
            }
            for call in calls
        ],
    }
