"""A run's events as a chat completion, whole or in chunks."""

import time
import uuid
from collections.abc import Iterator
from typing import Any

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from config.core.errors import Conflict, Refusal
from sessions.engine.events import AnswerDropped, BlockAdded, Event, RunState, Words
from sessions.models import Block, Run, ToolCall, TraceStep
from sessions.protocols.addresses import page_of
from sessions.protocols.agui_events import frame

DONE = b"data: [DONE]\n\n"


class RunFailed(Refusal):
    status = 502
    code = "run_failed"


class RunCancelled(Conflict):
    code = "run_cancelled"


class Reply:
    """With `is_json`, what the agent says before a tool call is left out: it is not JSON."""

    def __init__(self, run_id: uuid.UUID, slug: str, origin: str, *, is_json: bool) -> None:
        self._run_id, self._origin, self._is_json = run_id, origin, is_json
        self._head = {"id": f"chatcmpl-{run_id}", "created": int(time.time()), "model": slug}
        self._last_answer = ""
        self._speaking = ""
        """The id of the answer whose words were sent last."""
        self._was_dropped = False
        self.state = RunState(Run.Status.RUNNING)

    def take(self, events: list[Event]) -> Iterator[dict[str, str]]:
        """Gives the deltas."""
        for event in events:
            if isinstance(event, Words):
                if event.reasoning:
                    yield {"reasoning_content": event.reasoning}
                if event.text and not self._is_json:
                    yield {"content": self._gap_before(event.message_id) + event.text}
            elif isinstance(event, BlockAdded) and event.block.kind == Block.Kind.ASSISTANT:
                self._last_answer = event.block.text
                if self._is_json and not (event.block.data or {}).get("calls"):
                    yield {"content": event.block.text}
            elif isinstance(event, AnswerDropped):
                self._was_dropped |= event.message_id == self._speaking
            elif isinstance(event, RunState):
                self.state = event

    def _gap_before(self, message_id: str) -> str:
        gap = "\n\n" if self._speaking not in ("", message_id) else ""
        if self._was_dropped:  # A chunk cannot be taken back.
            gap += _("(That answer was interrupted. It begins again.)") + "\n\n"
        self._speaking, self._was_dropped = message_id, False
        return gap

    def raise_unless_answered(self) -> None:
        if self.state.status == Run.Status.FAILED:
            raise RunFailed(self.state.error)
        if self.state.status == Run.Status.CANCELLED:
            raise RunCancelled(_("The run was stopped."))

    def whole(self, notice: str, usage: dict[str, Any] | None) -> dict[str, Any]:
        content = "\n\n".join(filter(None, [self._last_answer, notice]))
        message = {"role": "assistant", "content": content, "refusal": None}
        if notice and self._is_json:  # Clients parse `content`, and look here first.
            message |= {"content": None, "refusal": notice}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": "stop"}
        rest = {"choices": [choice], "usage": usage, "countersign": self._about_the_run()}
        return {**self._head, "object": "chat.completion", **rest}

    def chunk(self, delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._frame(choices=[choice], **more)

    def last_chunks(self, notice: str, usage: dict[str, Any] | None) -> bytes:
        frames = []
        if notice:
            said = self._gap_before("notice") + notice
            frames.append(self.chunk({"refusal" if self._is_json else "content": said}))
        frames.append(self.chunk({}, "stop", countersign=self._about_the_run()))
        if usage:
            frames.append(self._frame(choices=[], usage=usage))
        return b"".join([*frames, DONE])

    def _frame(self, **fields: Any) -> bytes:
        return frame({**self._head, "object": "chat.completion.chunk", **fields})

    def _about_the_run(self) -> dict[str, Any]:
        approvals = [
            {
                "id": call.pk,
                "tool": call.tool,
                "status": call.state,
                "url": page_of(call, self._origin),
            }
            for call in self.state.open_calls
        ]
        return {"run": self._run_id, "status": self.state.status, "approvals": approvals}


def waiting_notice(run_id: uuid.UUID, calls: tuple[ToolCall, ...], origin: str) -> str:
    """Not the arguments: a model wrote those, and a client would render them as Markdown."""
    run = Run.objects.select_related("session__agent").get(pk=run_id)
    conversation = origin + run.conversation_path
    return "\n\n".join(
        [
            _("This is not finished: it waits for a person. A reply here approves nothing."),
            "\n".join(f"- {_what_it_needs(call)}: {page_of(call, origin)}" for call in calls),
            _("Afterwards the agent goes on by itself, and answers here: %s") % conversation,
        ]
    )


def _what_it_needs(call: ToolCall) -> str:
    if call.state == ToolCall.State.RUNNING:
        return _("The rows of a batch need approval")
    if call.state == ToolCall.State.UNKNOWN:
        return _("The outcome of `%s` is unknown, and must be checked") % call.tool
    if call.review:
        return _("The result of `%s` needs a review") % call.tool
    return _("`%s` needs approval") % call.tool


def usage_of(run_id: uuid.UUID) -> dict[str, Any]:
    """Of every model call so far, sub-agents' included."""
    runs = Run.objects.filter(Q(pk=run_id) | Q(root=run_id))
    kinds = ("input", "cached", "output")
    used = TraceStep.objects.filter(run__in=runs).aggregate(
        **{kind: Sum(f"{kind}_tokens", default=0) for kind in kinds}
    )
    return {
        "prompt_tokens": used["input"],
        "completion_tokens": used["output"],
        "total_tokens": used["input"] + used["output"],
        "prompt_tokens_details": {"cached_tokens": used["cached"]},
    }
