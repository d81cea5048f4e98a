"""POST /api/v1/agents/{slug}/agui"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import pydantic
from django.db.models import Q
from django.utils.translation import gettext as _

from agents.live import usable_agent
from config.accounts.caller import Caller
from config.accounts.tokens import authenticate_bearer
from config.core.database import in_database
from config.core.errors import Conflict, Invalid, NotFound, parse_body, validate
from sessions.approvals.decisions import (
    OutcomeInput,
    Remark,
    decide_call,
    record_outcome,
    withdraw_call,
)
from sessions.approvals.signatures import may_sign
from sessions.batches.deciding import decide_batch, withdraw_batch
from sessions.batches.rows import FOR_EACH_ROW
from sessions.engine.ending import cancel_run
from sessions.engine.overrides import read_overrides
from sessions.engine.starting import NewMessage, Started, is_stored_as, start_run
from sessions.files.reading import NewFile, read_if_unread
from sessions.files.workers import in_worker
from sessions.models import Block, Session, ToolCall
from sessions.pages.using import UsedPage, with_page_input
from sessions.protocols.agui_events import Translator, frame
from sessions.protocols.agui_input import ResumeEntry, RunAgentInput, last_user_message, page_input
from sessions.protocols.streaming import RunConsumer


class Approval(pydantic.BaseModel):
    # Extra keys are refused: a client that sends edited arguments must not see the old ones paid.
    model_config = pydantic.ConfigDict(extra="forbid")

    approved: pydantic.StrictBool
    reason: Remark | None = None
    factsSeen: str = ""


@dataclass(frozen=True, slots=True)
class _Begun:
    request: RunAgentInput
    started: Started
    known_messages: set[str]


@dataclass(frozen=True, slots=True)
class _Unread:
    """The message holds documents, so its run has not been started yet."""

    request: RunAgentInput
    message: NewMessage
    caller: Caller
    stamp: uuid.UUID


class AguiConsumer(RunConsumer):
    async def handle(self, body: bytes) -> None:
        begun = await in_database(_begin, self.header, self.route["slug"], body)
        if isinstance(begun, _Unread):
            begun = await _read_and_begin(begun, self.route["slug"])
        translator = Translator(begun.request.threadId, begun.request.runId)
        opening = frame(translator.opening()[1])
        await self.stream_run(begun.started, opening, translator.frames, skip=begun.known_messages)


def _begin(header: Callable[[bytes], str], slug: str, body: bytes) -> _Begun | _Unread:
    caller, stamp = authenticate_bearer(header(b"authorization"))
    overrides = read_overrides(header, caller, stamp)
    request = parse_body(RunAgentInput, body)
    resumed = request.resume and _resume(request, usable_agent(stamp, slug, caller).id, caller)
    if resumed:
        return _begun(request, *resumed)
    message = last_user_message(request, overrides)
    if used := page_input(request):
        page = UsedPage.of(slug, caller, stamp)
        message = with_page_input(message, page, used.form, used.button, "forwardedProps.")
    if traceparent := header(b"traceparent"):
        message = replace(message, traceparent=traceparent)
    if any(isinstance(file, NewFile) and not file.kind for file in message.files):
        usable_agent(stamp, slug, caller)
        return _Unread(request, message, caller, stamp)
    started = start_run(slug, message, caller=caller, stamp=stamp, host_here=True)
    return _begun(request, started, set())


async def _read_and_begin(unread: _Unread, slug: str) -> _Begun:
    files = [
        await in_worker(partial(read_if_unread, file, field="messages"))
        if isinstance(file, NewFile)
        else file
        for file in unread.message.files
    ]
    message = replace(unread.message, files=tuple(files))
    started = await in_database(
        start_run, slug, message, caller=unread.caller, stamp=unread.stamp, host_here=True
    )
    return _begun(unread.request, started, set())


def _begun(request: RunAgentInput, started: Started, known: set[str]) -> _Begun:
    if not started.active:
        # A client appends to a message that it already has, which would double it.
        known |= {str(message.get("id")) for message in request.messages}
    return _Begun(request, started, known)


def _resume(
    request: RunAgentInput, agent_id: int, caller: Caller
) -> tuple[Started, set[str]] | None:
    """Apply the answers. Return the run, and the ids of the messages that led to the interrupts.

    None if the user has dropped the interrupts to say something new.
    """
    entries = request.resume or []
    thread = Session.objects.filter(user=caller.id, agent=agent_id, key=request.threadId)
    calls = ToolCall.objects.filter(
        Q(asked_at__isnull=False) | Q(started_batch__isnull=False),
        Q(run__session__in=thread) | Q(run__root__session__in=thread),
        requester=caller.id,
    ).in_bulk([entry.interruptId for entry in entries])
    answers = []
    for index, entry in enumerate(entries):
        if entry.interruptId not in calls:
            message = _("This thread has no such interrupt.")
            raise NotFound(message, field=f"resume.{index}.interruptId")
        answers.append(_read_answer(entry, f"resume.{index}.payload"))
    newest = max(calls.values(), key=lambda call: call.created_at)
    while newest.run.parent_id:
        newest = ToolCall.objects.get(pk=uuid.UUID(newest.run.message_id))
    blocks = Block.objects.filter(run=newest.run_id)
    if _says_something_new(request, blocks.get(kind=Block.Kind.USER)):
        if any(entry.status != "cancelled" for entry in entries):
            message = _("A new message can only come with interrupts that are cancelled.")
            raise Invalid(message, field="messages")
        cancel_run(newest.run_id, actor=caller)
        return None
    for entry, answer in zip(entries, answers, strict=True):
        _apply(calls[entry.interruptId], entry.status, answer, caller)
    proposal = blocks.filter(kind=Block.Kind.ASSISTANT, message_id=newest.turn).get()
    known = set(blocks.filter(pk__lte=proposal.pk).values_list("message_id", flat=True))
    return Started.of(newest.run), known


def _says_something_new(request: RunAgentInput, asked: Block) -> bool:
    if not request.messages or request.messages[-1].get("role") != "user":
        return False
    message = last_user_message(request, None)
    return message.message_id != asked.message_id and not is_stored_as(message, asked)


def _read_answer(entry: ResumeEntry, path: str) -> Approval | OutcomeInput | None:
    """None asks only to follow the run, as when others do the approving."""
    if entry.status == "cancelled" or entry.payload is None:
        return None
    if "happened" in entry.payload:
        return validate(OutcomeInput, entry.payload, within=path)
    return validate(Approval, entry.payload, within=path)


def _apply(call: ToolCall, status: str, answer: Approval | OutcomeInput | None, by: Caller) -> None:
    if call.tool == FOR_EACH_ROW:
        _apply_to_batch(call, status, answer, by)
    elif status == "cancelled":
        with suppress(Conflict):  # Clients cancel interrupts that have expired or been decided.
            withdraw_call(call.pk, actor=by)
    elif isinstance(answer, OutcomeInput):
        record_outcome(call.pk, happened=answer.happened, note=answer.note, actor=by)
    elif answer and may_sign(call, by):
        reason = answer.reason or ("" if answer.approved else _("I do not want this."))
        decide_call(
            call.pk, approve=answer.approved, reason=reason, actor=by, facts_seen=answer.factsSeen
        )
    elif answer and call.waits_for_signatures:
        if answer.approved:
            decide_call(call.pk, approve=True, actor=by)  # Refuses, and says who must sign.
        else:
            withdraw_call(call.pk, actor=by)


def _apply_to_batch(
    call: ToolCall, status: str, answer: Approval | OutcomeInput | None, by: Caller
) -> None:
    if isinstance(answer, OutcomeInput):
        raise Invalid(_("Record the outcome of a row under that row's id."), field="resume")
    if status == "cancelled" or (answer and not answer.approved):
        withdraw_batch(call.pk, actor=by)
    elif answer:
        decide_batch(call.pk, None, approve=True, reason=answer.reason or "", actor=by)
