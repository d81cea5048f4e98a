"""A call as one person sees it. `approvals/card.html` shows a Card, wherever it appears."""

from dataclasses import dataclass

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from agents.compiled import VersionKey, compiled_version
from config.accounts.caller import Caller
from sessions.approvals.decisions import may_record_outcome
from sessions.approvals.readable import readable
from sessions.approvals.signatures import may_sign, standing_approvers, still_missing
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
    request: str
    """The requester's message, for anyone else."""
    stated_reason: SafeString
    signatures: list[Signature]
    needed: list[str]
    """Who must sign."""
    missing: int
    held_result: str | None
    may_decide: bool
    may_withdraw: bool
    may_record_outcome: bool


def step_of(call: ToolCall) -> Step:
    is_held = call.review in (Review.PENDING, Review.WITHHELD)
    status = call.get_review_display() if is_held else call.get_state_display()
    return Step(call, readable(call.arguments), status, _tone(call))


def _tone(call: ToolCall) -> str:
    if call.waits_for_person:
        return "wait"
    if call.state in _WENT_WRONG or call.review == Review.WITHHELD:
        return "bad"
    return "good" if call.state == State.SUCCEEDED else ""


def card_of(call: ToolCall, viewer: Caller) -> Card:
    """The caller has checked that the viewer may see the call."""
    is_own = viewer.id == call.requester_id
    run, version = call.run, call.run.version
    said = Block.objects.filter(run=run, message_id__in=[call.turn, run.message_id])
    texts = dict(said.values_list("kind", "text"))
    signatures = list(call.signatures.select_related("user"))
    is_signer = call.waits_for_signatures and may_sign(call, viewer)
    return Card(
        step=step_of(call),
        agent_name=compiled_version(VersionKey(version.pk, version.digest)).snapshot.name,
        request="" if is_own else texts.get(Block.Kind.USER, ""),
        stated_reason=render_markdown(texts.get(Block.Kind.ASSISTANT, "")),
        signatures=signatures,
        needed=[signers.phrase() for signers in call.decision.demand.signers]
        or [_("The person who asked")],
        missing=still_missing(call, standing_approvers(call)) if call.waits_for_signatures else 0,
        held_result=call.result if is_signer and call.review == Review.PENDING else None,
        may_decide=is_signer and all(signed.user_id != viewer.id for signed in signatures),
        may_withdraw=is_own and call.waits_for_signatures,
        may_record_outcome=call.state == State.UNKNOWN and may_record_outcome(call, viewer),
    )
