"""A call as one person sees it. `approvals/card.html` shows a Card, wherever it appears."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from django.db.models import prefetch_related_objects
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from agents.compiled import VersionKey, compiled_version
from config.accounts.caller import Caller
from sessions.approvals.decisions import may_record_outcome
from sessions.approvals.equal_writes import EqualWrites, equal_writes
from sessions.approvals.readable import readable
from sessions.approvals.signatures import may_sign, still_missing
from sessions.approvals.totals import Total, totals_of
from sessions.markdown import render_markdown
from sessions.models import Block, Signature, ToolCall

State = ToolCall.State
Review = ToolCall.Review

_WENT_WRONG = (State.FAILED, State.REJECTED, State.DENIED)


@dataclass(frozen=True, slots=True)
class Step:
    """What every call shows, whether or not it needed a person."""

    call: ToolCall
    arguments: SafeString
    status: str
    tone: str
    """`good`, `wait`, `bad` or nothing: a class of badges and notices."""


@dataclass(frozen=True, slots=True)
class Card:
    step: Step
    agent_name: str
    tool_description: str
    request: str
    """The requester's message, for anyone else."""
    stated_reason: SafeString
    signatures: list[Signature]
    needed: list[str]
    """Who must sign."""
    missing: int
    escalations: list[tuple[str, datetime]]
    """Each further group that may sign, and from when."""
    equal_writes: EqualWrites | None
    held_result: str | None
    may_decide: bool
    may_withdraw: bool
    may_record_outcome: bool


@dataclass(frozen=True, slots=True)
class Summary:
    """Calls of one turn at a glance."""

    calls: Sequence[ToolCall]
    tools: list[str]
    standings: list[tuple[str, str, int]]
    """Status, tone and how many calls have it."""
    totals: list[Total]
    expires_at: datetime | None
    is_waiting: bool


def step_of(call: ToolCall) -> Step:
    return Step(call, readable(call.arguments), call.standing, _tone(call))


def _tone(call: ToolCall) -> str:
    if call.waits_for_person:
        return "wait"
    if call.state in _WENT_WRONG or call.is_withheld:
        return "bad"
    return "good" if call.state == State.SUCCEEDED else ""


def summary_of(calls: Sequence[ToolCall]) -> Summary:
    standings = Counter((call.standing, _tone(call)) for call in calls)
    return Summary(
        calls=calls,
        tools=list(dict.fromkeys(call.tool for call in calls)),
        standings=[(status, tone, count) for (status, tone), count in standings.items()],
        totals=totals_of(calls),
        expires_at=min((call.expires_at for call in calls if call.expires_at), default=None),
        is_waiting=not all(call.has_ended for call in calls),
    )


def card_of(call: ToolCall, viewer: Caller) -> Card:
    return cards_of([call], viewer)[0]


def cards_of(calls: Sequence[ToolCall], viewer: Caller) -> list[Card]:
    """In a fixed number of queries. The caller has checked that the viewer may see the calls."""
    prefetch_related_objects(calls, "requester", "run__version", "signatures__user__groups")
    said = Block.objects.filter(
        run__in={call.run_id for call in calls},
        message_id__in={id_ for call in calls for id_ in (call.turn, call.run.message_id)},
    )
    texts = {(block.run_id, block.kind, block.message_id): block.text for block in said}
    equals, as_html = equal_writes(calls), cache(render_markdown)
    return [
        _card(
            call,
            viewer,
            request=texts.get((call.run_id, Block.Kind.USER, call.run.message_id), ""),
            stated_reason=as_html(texts.get((call.run_id, Block.Kind.ASSISTANT, call.turn), "")),
            equals=equals.get(call.pk),
        )
        for call in calls
    ]


def _card(
    call: ToolCall,
    viewer: Caller,
    *,
    request: str,
    stated_reason: SafeString,
    equals: EqualWrites | None,
) -> Card:
    assert call.asked_at
    is_own, version = viewer.id == call.requester_id, call.run.version
    assert version  # Only a rehearsal has none, and it asks nobody.
    snapshot = compiled_version(VersionKey(version.pk, version.digest)).snapshot
    description = next((pin.description for pin in snapshot.tools if pin.key == call.tool), "")
    needed = call.decision.demand.signers
    signatures = list(call.signatures.all())
    approvers = [Caller.of(signed.user) for signed in signatures if signed.approves]
    standing = [approver for approver in approvers if may_sign(call, approver)]
    is_signer = call.waits_for_signatures and may_sign(call, viewer)
    return Card(
        step=step_of(call),
        agent_name=snapshot.name,
        tool_description=description.strip().partition("\n\n")[0],
        request="" if is_own else request,
        stated_reason=stated_reason,
        signatures=signatures,
        needed=[signers.phrase() for signers in needed] or [_("The person who asked")],
        missing=still_missing(call, standing) if call.waits_for_signatures else 0,
        escalations=[
            (signers.escalate_to, call.asked_at + timedelta(minutes=signers.escalate_after_minutes))
            for signers in needed
            if signers.escalate_to
        ],
        equal_writes=equals,
        held_result=call.result if is_signer and call.review == Review.PENDING else None,
        may_decide=is_signer and all(signed.user_id != viewer.id for signed in signatures),
        may_withdraw=is_own and call.waits_for_signatures,
        may_record_outcome=call.state == State.UNKNOWN and may_record_outcome(call, viewer),
    )
