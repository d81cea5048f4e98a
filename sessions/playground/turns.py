"""A rehearsal as the playground shows it: the chat's answers, with what lay behind each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from django.db.models import prefetch_related_objects
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from agents.admin.rules.listing import mode_badge
from agents.admin.rules.simulator import LAYERS
from config.accounts.caller import Caller
from sessions.approvals.layouts import layout_of
from sessions.approvals.plans import is_plan
from sessions.approvals.steps import step_of
from sessions.chat.call_parts import (
    batch_part,
    child_of,
    delegation_parts,
    has_rows,
    is_a_step,
    returned_part,
)
from sessions.chat.parts import Part, Turn, answer_part_id
from sessions.chat.turns import parts_of, turns_of
from sessions.models import Block, Run, ToolCall, TraceStep
from sessions.pages.parts import page_parts


@dataclass(frozen=True, slots=True)
class Usage:
    """Each figure is None if any step lacks it: a sum with gaps would look cheaper than it was."""

    input_tokens: int | None
    output_tokens: int | None
    cost: Decimal | None

    @classmethod
    def of(cls, steps: Sequence[TraceStep]) -> "Usage":
        return cls(
            _total(step.input_tokens for step in steps),
            _total(step.output_tokens for step in steps),
            _total(step.cost for step in steps),
        )

    @property
    def exact_cost(self) -> str:
        """Every digit: a step often costs less than a hundredth."""
        return "" if self.cost is None else f"{self.cost.normalize():f}"


def _total(figures: Iterable[Any]) -> Any:
    known = list(figures)
    return None if None in known else sum(known)


def rehearsed_turns(runs: Sequence[Run], viewer: Caller) -> list[Turn]:
    """The runs are the viewer's own."""
    turns = turns_of(runs, viewer)
    prefetch_related_objects(runs, "steps", "session")
    return [Turn(turn.run, [*_parts(turn, viewer), _ending(turn.run)]) for turn in turns]


def _model_steps(run: Run) -> list[TraceStep]:
    steps = sorted(run.steps.all(), key=lambda step: step.pk)
    return [step for step in steps if step.kind == TraceStep.Kind.MODEL]


def _with_those_of_subagents(run: Run) -> Iterator[TraceStep]:
    yield from _model_steps(run)
    for child in filter(None, map(child_of, run.calls.all())):
        yield from _with_those_of_subagents(child)


def _parts(turn: Turn, viewer: Caller) -> Iterator[Part]:
    run, in_chat = turn.run, {part.id: part for part in turn.parts}
    asked = _model_steps(run)
    answered = enumerate((step for step in asked if step.succeeded), start=1)
    calls = sorted(run.calls.all(), key=lambda call: call.position)
    last_sent = ""
    for block in sorted(run.blocks.all(), key=lambda block: block.pk):
        # A step that is stored while these rows are read shows with the stream's next frame.
        if block.kind == Block.Kind.ASSISTANT and (numbered := next(answered, None)):
            yield Part(f"step-{block.pk}", partial(_step, *numbered, last_sent), is_final=True)
        if block.kind in (Block.Kind.ASSISTANT, Block.Kind.FRAGMENT):
            yield in_chat[answer_part_id(block.message_id)]
            yield from _call_parts([c for c in calls if c.turn == block.message_id], viewer)
        elif block.kind != Block.Kind.OMISSION:
            route = [run.outermost.session.agent_id, run.pk, block.pk]
            last_sent = reverse("admin:agents_agent_playground_request", args=route)
    if run.status == Run.Status.FAILED and asked and not asked[-1].succeeded:
        number = sum(step.succeeded for step in asked) + 1
        yield Part(f"step-{run.pk}", partial(_step, number, asked[-1], last_sent), is_final=True)
    if sources := in_chat.get(f"sources-{run.pk}"):
        yield sources


def _ending(run: Run) -> Part:
    asked = list(_with_those_of_subagents(run))
    ending = {"run": run, "usage": Usage.of(asked) if asked else None}
    return Part(f"ending-{run.pk}", partial(render_to_string, "playground/ending.html", ending))


def _call_parts(calls: list[ToolCall], viewer: Caller) -> Iterator[Part]:
    if returned := [call for call in calls if call.state == ToolCall.State.RETURNED]:
        yield returned_part(returned)
    for call in calls:
        if child := child_of(call):
            prefetch_related_objects([child], "steps")
            in_chat = Turn(child, list(parts_of(child, viewer)))
            yield from delegation_parts(call, child, _parts(in_chat, viewer))
        elif is_a_step(call):
            yield Part(f"call-{call.pk}", partial(_call, call))
        yield from (Part(*part) for part in page_parts(call, viewer))
    if any(map(has_rows, calls)):
        yield batch_part(calls[0], viewer, "playground/batch.html")


def _step(number: int, step: TraceStep, request_path: str) -> SafeString:
    context = {
        "number": number,
        "step": step,
        "usage": Usage.of([step]),
        "seconds": (step.ended_at - step.started_at).total_seconds(),
        "request_path": request_path,
    }
    return render_to_string("playground/step.html", context)


def _call(call: ToolCall) -> SafeString:
    if is_plan(call):
        return render_to_string("playground/plan.html", {"step": step_of(call)})
    decision = call.decision
    context = {
        "step": step_of(call, layout_of(call.run, call.tool)),
        "decision": decision,
        "mode": mode_badge(decision.mode),
        "layer": LAYERS[decision.layer],
        "is_simulated": call.state == ToolCall.State.SIMULATED,
    }
    return render_to_string("playground/call.html", context)
