"""A call as one person sees it. `approvals/card.html` shows a Card, wherever it appears."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from django.db.models import prefetch_related_objects
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from agents.compiled import compiled_version
from agents.pages.components import ApprovalLayout
from config.accounts.caller import Caller
from sessions.approvals.cases import show_newer_cases
from sessions.approvals.equal_writes import EqualWrites, SameKey, equal_writes, same_keys
from sessions.approvals.layouts import layout_of
from sessions.approvals.signatures import may_sign, standing_approvers, still_missing
from sessions.approvals.steps import Step, step_of
from sessions.approvals.unknown_outcomes import may_record_outcome
from sessions.markdown import render_markdown
from sessions.models import Block, Run, Signature, ToolCall
from sessions.rolled_back import rolled_back_among
from sessions.tips import tips_for

State = ToolCall.State
Review = ToolCall.Review


@dataclass(frozen=True, slots=True)
class Card:
    step: Step
    agent_name: str
    """Of the agent that the requester talks to."""
    subagent_name: str
    task: str
    """What a sub-agent was asked to do. A model wrote it."""
    tool_description: str
    is_own: bool
    request: str
    """The requester's message, for anyone else."""
    stated_reason: SafeString | None
    """None once the conversation has been removed."""
    button: str
    """The label of the button that made the call, in which no model had a say."""
    signatures: list[Signature]
    needed: list[str]
    """Who must sign."""
    missing: int
    escalations: list[tuple[str, datetime]]
    """Each further group that may sign, and from when."""
    equal_writes: EqualWrites | None
    same_key: SameKey | None
    rolled_back_version: int | None
    """The candidate that proposed a call that still waits, if it has been rolled back."""
    held_result: str | None
    may_decide: bool
    may_withdraw: bool
    may_record_outcome: bool

    @property
    def needs_reason(self) -> bool:
        """Approving it would make a write for the second time."""
        return bool(self.same_key and self.same_key.is_made and not self.step.call.sent_at)

    @property
    def conversation_path(self) -> str:
        run = self.step.call.run
        return run.conversation_path if self.is_own and not run.rehearsal else ""

    @property
    def tips(self) -> list[str]:
        call = self.step.call
        return tips_for(call.agent.slug, "approvers", call.tool)


def card_of(call: ToolCall, viewer: Caller) -> Card:
    return cards_of([call], viewer)[0]


def cards_of(calls: Sequence[ToolCall], viewer: Caller) -> list[Card]:
    """In a fixed number of queries. The caller has checked that the viewer may see the calls."""
    prefetch_related_objects(calls, "requester", "run__version", "signatures__user__groups")
    prefetch_related_objects([c.run for c in calls if c.run.root_id], "root__version")
    show_newer_cases(calls)
    runs = {run for call in calls for run in (call.run, call.run.outermost)}
    said = Block.objects.filter(
        run__in=runs,
        message_id__in={call.turn for call in calls} | {run.message_id for run in runs},
    )
    texts = {(block.run_id, block.kind, block.message_id): block.text for block in said}
    asked = {run: texts.get((run.pk, Block.Kind.USER, run.message_id), "") for run in runs}
    messages = {block.run_id: block for block in said if block.kind == Block.Kind.USER}
    equals, keyed, as_html = equal_writes(calls), same_keys(calls), cache(render_markdown)
    reasons = {
        (run_id, turn): as_html(text)
        for (run_id, kind, turn), text in texts.items()
        if kind == Block.Kind.ASSISTANT
    }
    rolled_back, layout_for = rolled_back_versions(calls), cache(layout_of)
    return [
        _card(
            call,
            viewer,
            layout=layout_for(call.run, call.tool),
            request=asked[call.run.outermost],
            task=asked[call.run] if call.run.root_id else "",
            stated_reason=reasons.get((call.run_id, call.turn)),
            button=_button_behind(call, messages.get(call.run_id)),
            equals=equals.get(call.pk),
            same_key=keyed.get(call.pk),
            rolled_back_version=rolled_back.get(call.pk),
        )
        for call in calls
    ]


def _button_behind(call: ToolCall, message: Block | None) -> str:
    if not (message and message.data):
        return ""
    made = message.data.get("page", {}).get("call")
    return message.text if made == {"tool": call.tool, "arguments": call.arguments} else ""


def rolled_back_versions(calls: Iterable[ToolCall]) -> dict[uuid.UUID, int]:
    """By the id of each pending call whose candidate has been rolled back."""
    roots = {call.pk: call.run.outermost for call in calls if call.state == State.PENDING}
    rolled_back = rolled_back_among(set(roots.values()))
    return {pk: run.version_number for pk, run in roots.items() if run.pk in rolled_back}


def _agent_name_and_description(run: Run, tool: str) -> tuple[str, str]:
    """The description is the tool's. A rehearsal has no version to give either."""
    if not (version := run.version_key):
        return _("Playground"), ""
    snapshot = compiled_version(version).snapshot
    return snapshot.name, next((p.description for p in snapshot.tools if p.key == tool), "")


def _card(
    call: ToolCall,
    viewer: Caller,
    *,
    layout: ApprovalLayout | None,
    request: str,
    task: str,
    stated_reason: SafeString | None,
    button: str,
    equals: EqualWrites | None,
    same_key: SameKey | None,
    rolled_back_version: int | None,
) -> Card:
    is_own, asked_at = viewer.id == call.requester_id, call.asked_at or call.created_at
    own_name, description = _agent_name_and_description(call.run, call.tool)
    needed = call.decision.demand.signers
    signatures = list(call.signatures.all())
    is_signer = call.waits_for_signatures and may_sign(call, viewer)
    return Card(
        step=step_of(call, layout),
        agent_name=_agent_name_and_description(call.run.outermost, call.tool)[0],
        subagent_name=(call.run.subagent or own_name) if call.run.root_id else "",
        task=task,
        is_own=is_own,
        tool_description=description.strip().partition("\n\n")[0],
        request="" if is_own else request,
        stated_reason=stated_reason,
        button=button,
        signatures=signatures,
        needed=[signers.phrase() for signers in needed] or [_("The person who asked")],
        missing=still_missing(call, standing_approvers(call)) if call.waits_for_signatures else 0,
        escalations=[
            (signers.escalate_to, asked_at + timedelta(minutes=signers.escalate_after_minutes))
            for signers in needed
            if signers.escalate_to
        ],
        equal_writes=None if same_key and same_key.is_duplicate else equals,
        same_key=same_key,
        rolled_back_version=rolled_back_version,
        held_result=call.result if is_signer and call.review == Review.PENDING else None,
        may_decide=is_signer and all(signed.user_id != viewer.id for signed in signatures),
        may_withdraw=is_own and call.waits_for_signatures,
        may_record_outcome=call.state == State.UNKNOWN and may_record_outcome(call, viewer),
    )
