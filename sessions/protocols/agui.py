"""POST /api/v1/agents/{slug}/agui"""

import uuid
from collections.abc import Callable
from dataclasses import replace

from django.utils.translation import gettext as _

from agents.live import usable_agent
from config.accounts.caller import Caller
from config.accounts.models import Scope
from config.accounts.tokens import authenticate_bearer
from config.core.checking import parse_body
from config.core.database import in_database
from config.core.errors import Invalid, NotAuthenticated, NotFound, Refusal
from sessions.engine.ending import cancel_run
from sessions.engine.overrides import read_overrides
from sessions.engine.starting import Started, is_stored_as
from sessions.models import Block, Run, ToolCall
from sessions.pages.using import UsedPage, with_page_input
from sessions.protocols.agui_events import Translator, frame
from sessions.protocols.agui_input import RunAgentInput, last_user_message, page_input
from sessions.protocols.answering import answerable_calls, apply_answer, read_answer, take_back
from sessions.protocols.beginning import Unread, read_and_start, start_unless_unread
from sessions.protocols.streaming import RunConsumer, room_for_a_run


class AguiStream(RunConsumer):
    def refusal_frames(self, refusal: Refusal) -> bytes:
        if not isinstance(refusal, NotAuthenticated):
            return b""  # The run goes on, and the client can follow it again.
        return frame({"type": "RUN_ERROR", "message": refusal.message, "code": refusal.code})


class AguiConsumer(AguiStream):
    async def handle(self, body: bytes) -> None:
        with room_for_a_run():
            request, started, known = await in_database(
                _begin, self.header, self.route["slug"], body
            )
            if isinstance(started, Unread):
                started = await read_and_start(started, field="messages")
        if not started.active:
            # A client appends to a message that it already has, which would double it.
            known |= {str(message.get("id")) for message in request.messages}
        translator = Translator(request.threadId, request.runId)
        opening = frame(translator.opening()[1])
        await self.stream_run(started, opening, translator.frames, skip=known)


def _begin(
    header: Callable[[bytes], str], slug: str, body: bytes
) -> tuple[RunAgentInput, Started | Unread, set[str]]:
    """The last is the ids of the messages that the client has."""
    caller, stamp = authenticate_bearer(header(b"authorization"), Scope.RUN, agent=slug)
    overrides = read_overrides(header, caller, stamp)
    request = parse_body(RunAgentInput, body)
    resumed = request.resume and _resume(request, usable_agent(stamp, slug, caller).id, caller)
    if resumed:
        return request, *resumed
    message = last_user_message(request, overrides)
    if used := page_input(request):
        page = UsedPage.of(slug, caller, stamp)
        message = with_page_input(message, page, used.form, used.button, "forwardedProps.")
    if traceparent := header(b"traceparent"):
        message = replace(message, traceparent=traceparent)
    return request, start_unless_unread(slug, message, caller, stamp), set()


def _resume(
    request: RunAgentInput, agent_id: int, caller: Caller
) -> tuple[Started, set[str]] | None:
    """Apply the answers. Return the run, and the ids of the messages that led to the interrupts.

    None if the user has dropped the interrupts to say something new.
    """
    entries = request.resume or []
    thread = Run.objects.filter(
        session__user=caller.id, session__agent=agent_id, session__key=request.threadId
    )
    calls = answerable_calls(thread, [entry.interruptId for entry in entries], caller)
    answers = []
    for index, entry in enumerate(entries):
        if entry.interruptId not in calls:
            message = _("This thread has no such interrupt.")
            raise NotFound(message, field=f"resume.{index}.interruptId")
        # Without a payload it asks only to follow the run, as when others do the approving.
        payload = entry.payload if entry.status == "resolved" else None
        answers.append(None if payload is None else read_answer(payload, f"resume.{index}.payload"))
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
        if entry.status == "cancelled":
            take_back(calls[entry.interruptId], caller)
        elif answer:
            apply_answer(calls[entry.interruptId], answer, caller, field="resume")
    proposal = blocks.filter(kind=Block.Kind.ASSISTANT, message_id=newest.turn).get()
    known = set(blocks.filter(pk__lte=proposal.pk).values_list("message_id", flat=True))
    return Started.of(newest.run), known


def _says_something_new(request: RunAgentInput, asked: Block) -> bool:
    if not request.messages or request.messages[-1].get("role") != "user":
        return False
    message = last_user_message(request, None)
    return message.message_id != asked.message_id and not is_stored_as(message, asked)
