"""E-mails and webhooks about approvals: one of each kind for a whole batch.

They name no argument and no result, and their link only opens the inbox.
"""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.template.loader import render_to_string
from django.utils import timezone

from agents.models import Webhook
from config.accounts.models import User
from config.core.installation import absolute_url
from config.core.jobs import NotYet
from config.core.notifications.outbox import queue_email, queue_webhook
from sessions.approvals.signatures import possible_signers
from sessions.approvals.transitions import call_moved
from sessions.models import BatchNotice, ToolCall

Event = BatchNotice.Event
State = ToolCall.State

REMIND_AT_THE_LATEST = timedelta(hours=24)


@receiver(call_moved)
def plan_notices(call: ToolCall, was: str | None = None, **_: Any) -> None:
    if not call.asked_at:
        return
    now = timezone.now()
    planned: list[tuple[str, str, datetime]] = []
    if call.waits_for_signatures:
        if was == State.PENDING:
            return  # One more signature, and still not enough.
        demand = call.decision.demand
        # A review, or a call that needs more signatures after all, is a new request.
        occasion = f"again-{now:%d%H%M}" if was == State.APPROVED else was or ""
        wait = min(timedelta(minutes=demand.expires_in_minutes / 2), REMIND_AT_THE_LATEST)
        planned += [(Event.REQUESTED, occasion, now)]
        planned += [(Event.REMINDER, f"{occasion}{wait.total_seconds():.0f}", now + wait)]
        for minutes in {s.escalate_after_minutes for s in demand.signers if s.escalate_to}:
            # From the last call of the batch to the first is far less than this margin.
            opens_at = call.asked_at + timedelta(minutes=minutes, seconds=10)
            planned += [(Event.ESCALATED, str(minutes), opens_at)]
    elif call.state == State.UNKNOWN:
        planned += [(Event.UNKNOWN, f"{now:%d%H%M}", now)]
    elif call.has_expired:
        planned += [(Event.EXPIRED, str(call.expires_in_minutes), now + timedelta(seconds=5))]
    if call.has_ended and not _has_open_approvals(call):
        # A late answer that changes the outcome is told too.
        planned += [
            (Event.OUTCOME, call.state if was in (State.SUCCEEDED, State.FAILED) else "", now)
        ]
    BatchNotice.objects.bulk_create(
        [
            BatchNotice(
                run_id=call.run_id, turn=call.turn, event=event, occasion=occasion, due_at=due
            )
            for event, occasion, due in planned
        ],
        ignore_conflicts=True,
    )


def _has_open_approvals(call: ToolCall) -> bool:
    batch = ToolCall.objects.filter(run=call.run_id, turn=call.turn, asked_at__isnull=False)
    return batch.exclude(ToolCall.ENDED).exists()


@transaction.atomic
def tell_people(notice: BatchNotice) -> None:
    rows = ToolCall.objects.filter(run=notice.run_id, turn=notice.turn).order_by("position")
    batch = list(rows.select_related("requester", "agent").prefetch_related("signatures"))
    is_under_way = any(call.state in (State.APPROVED, State.SENDING) for call in batch)
    if is_under_way and notice.event in (Event.REQUESTED, Event.UNKNOWN):
        raise NotYet  # More of the batch may be about to join.
    calls = [call for call in batch if call.asked_at and _is_about(notice.event, call)]
    if not calls or (notice.event == Event.OUTCOME and all(call.has_expired for call in calls)):
        return
    key = f"approval/{notice.pk}"
    link = absolute_url(f"/approvals/batch/{notice.turn}/")
    for person, theirs in _recipients(notice.event, calls).items():
        with timezone.override(person.time_zone or None):
            subject, _newline, body = _email(notice.event, theirs, link).partition("\n")
        queue_email(key, person.email, subject=subject, body=body.strip())
    for webhook in Webhook.objects.filter(agent=calls[0].agent_id, enabled=True):
        data = _webhook_data(calls, link)
        queue_webhook(key, webhook.url, webhook.secret, event=f"approval.{notice.event}", data=data)


def _is_about(event: str, call: ToolCall) -> bool:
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
            Event.OUTCOME: [requester] if call.signers or call.state == State.FAILED else [],
        }[Event(event)]
        for person in dict.fromkeys(people):
            if person.is_active:
                recipients[person].append(call)
    return recipients


def _email(event: str, calls: list[ToolCall], link: str) -> str:
    expiries = [call.expires_at for call in calls if call.expires_at]
    context = {
        "event": event,
        "count": len(calls),
        "agent": calls[0].agent.name,
        "requester": calls[0].requester.display_name,
        "lines": Counter((call.tool, call.standing) for call in calls).items(),
        "rejections": dict.fromkeys(
            signature.reason
            for call in calls
            for signature in call.signatures.all()
            if not signature.approves
        ),
        "expires_at": min(expiries, default=None),
        "link": link,
    }
    return render_to_string("approvals/notice.txt", context).strip()


def _webhook_data(calls: list[ToolCall], link: str) -> dict[str, object]:
    return {
        "agent": calls[0].agent.slug,
        "run": calls[0].run_id,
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
