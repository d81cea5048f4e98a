"""What a judge or a person is shown of a run. It names no version and holds no score."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from agents.models import Agent
from config.core import exact_json
from evolution.evaluation.shapes import CaseContent
from evolution.models import CaseResult
from sessions.middleware.masking import Masker
from sessions.models import Block, Run, ToolCall

MAX_EARLIER = 10
MAX_CALLS = 30
MAX_MAIN_LENGTH = 20_000
"""Of the request, of what is expected and of the answer."""
MAX_PART_LENGTH = 2_000
LENGTH_OF_RESULTS = 60_000
"""The calls of one run share it."""


class EarlierMessage(BaseModel):
    role: str
    content: str


class ShownCall(BaseModel):
    tool: str
    arguments: str
    state: str
    result: str


class Transcript(BaseModel):
    earlier: list[EarlierMessage] = []
    request: str
    expected: str = ""
    calls: list[ShownCall] = []
    answer: str = ""

    def as_data(self, mask: Callable[[str], str]) -> dict[str, Any]:
        """Masked before it is cut, as half a card number would not be recognised."""

        def part(text: str, length: int = MAX_PART_LENGTH) -> str:
            text = mask(text)
            return text if len(text) <= length else f"{text[:length]} [cut here]"

        calls = self.calls[:MAX_CALLS]
        return {
            "earlier": [{"role": m.role, "content": part(m.content)} for m in self.earlier],
            "request": part(self.request, MAX_MAIN_LENGTH),
            "expected": part(self.expected, MAX_MAIN_LENGTH),
            "calls": [
                {
                    "tool": part(call.tool),
                    "arguments": part(call.arguments),
                    "state": call.state,
                    "result": part(call.result, LENGTH_OF_RESULTS // len(calls)),
                }
                for call in calls
            ],
            "calls_left_out": len(self.calls) - len(calls),
            "answer": part(self.answer, MAX_MAIN_LENGTH),
        }


def masked_kinds(agent: Agent) -> set[Any]:
    """What its draft or any version masks: a result does not say which of them made it."""
    published = agent.versions.values_list("content", flat=True)
    return {*agent.masking, *(kind for content in published for kind in content.get("masking", ()))}


def new_mask(kinds: set[Any], key: object) -> Callable[[str], str]:
    return Masker(kinds, f"judging {key}").mask


def _shown(tool: str, arguments: Any, state: str, result: str) -> ShownCall:
    return ShownCall(tool=tool, arguments=exact_json.dumps(arguments), state=state, result=result)


def transcript_of_case(
    content: CaseContent, calls: Sequence[dict[str, Any]], answer: str
) -> Transcript:
    return Transcript(
        earlier=[EarlierMessage(**dict(said)) for said in content.history[-MAX_EARLIER:]],
        request=content.input,
        expected=content.expected,
        calls=[_shown(c["tool"], c["arguments"], c["state"], c["result"]) for c in calls],
        answer=answer,
    )


def transcript_of_result(result: CaseResult) -> Transcript:
    return transcript_of_case(result.case.content, result.calls, result.answer)


def transcript_of_run(run: Run) -> Transcript | None:
    """None if its conversation is deleted. A withheld result stays withheld."""
    asked = run.blocks.filter(kind=Block.Kind.USER).order_by("pk").first()
    if asked is None or run.session.deleted_at:
        return None
    kinds = [Block.Kind.USER, Block.Kind.ASSISTANT]
    said = run.conversation_so_far().filter(kind__in=kinds).exclude(text="")
    latest = said.order_by("-pk").values_list("kind", "text")
    answer = latest.filter(run=run, kind=Block.Kind.ASSISTANT).first()
    earlier = reversed(list(latest.filter(pk__lt=asked.pk)[:MAX_EARLIER]))
    calls = ToolCall.objects.filter(run.with_subagents, batch=None)
    return Transcript(
        earlier=[EarlierMessage(role=kind, content=text) for kind, text in earlier],
        request=asked.text,
        calls=[
            _shown(call.tool, call.arguments, call.state, call.released_result or "")
            for call in calls.order_by("created_at", "position")
        ],
        answer=answer[1] if answer else "",
    )
