"""One step of a run: asking the model, and recording what it said."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.llm.assembly import Answer
from agents.llm.client import ask_model
from agents.llm.wire import ModelFailure, ModelRequest, Usage
from config.core.database import in_database
from config.core.prepared import Insert
from sessions.engine import feed
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.blocks import append_block
from sessions.engine.context import build_messages
from sessions.engine.events import StoredBlock
from sessions.engine.builtins import tools_to_offer
from sessions.models import Block, TraceStep

insert_trace_step = Insert(TraceStep)


@dataclass(frozen=True, slots=True)
class Step:
    message_id: str
    answer: Answer
    trace: TraceStep


async def take_step(run: ActiveRun) -> Step:
    """Stream a whole, usable answer to the run's followers, or raise RunFailure."""
    snapshot = run.agent.snapshot
    if run.steps_taken >= snapshot.max_steps:
        raise RunFailure(_("The agent reached its limit of %d steps.") % snapshot.max_steps)
    run.steps_taken += 1
    messages = build_messages(run.agent.system_prompt, run.blocks)
    request = ModelRequest(messages, tools_to_offer(run.agent, run.blocks), snapshot.model)
    draft, started_at, usage = feed.begin_answer(run.id), timezone.now(), Usage()
    try:
        answer = await ask_model(run.model, request, draft.add)
        usage = answer.usage
        _require_usable(answer, snapshot.model.max_tokens)
    except ModelFailure as failure:
        await in_database(insert_trace_step, _trace(run, started_at, usage, succeeded=False))
        message = _("The model “%(name)s” failed: %(why)s.")
        raise RunFailure(
            message % {"name": run.model.name, "why": failure},
            leave_out=failure.refused_the_content,
        ) from None
    return Step(draft.message_id, answer, _trace(run, started_at, usage, succeeded=True))


def _require_usable(answer: Answer, max_tokens: int) -> None:
    if answer.finish_reason == "length":
        raise ModelFailure(_("its answer was cut off at the limit of %d tokens") % max_tokens)
    if answer.finish_reason in ("content_filter", "error"):
        raise ModelFailure(_("the provider cut its answer off (%s)") % answer.finish_reason)
    if not answer.calls and not answer.text.strip():
        raise ModelFailure(_("its answer was empty"))


def _trace(run: ActiveRun, started_at: datetime, usage: Usage, *, succeeded: bool) -> TraceStep:
    details = usage.prompt_tokens_details
    return TraceStep(
        run_id=run.id,
        kind=TraceStep.Kind.MODEL,
        name=run.model.name,
        succeeded=succeeded,
        started_at=started_at,
        input_tokens=usage.prompt_tokens,
        cached_tokens=details.cached_tokens if details else None,
        output_tokens=usage.completion_tokens,
        cost=run.model.cost(usage.prompt_tokens, usage.completion_tokens),
    )


def record_step(run: ActiveRun, step: Step, calls: list[dict[str, Any]]) -> StoredBlock:
    data: dict[str, Any] = {"calls": calls} if calls else {}
    if reasoning := step.answer.reasoning:
        data |= {"reasoning": reasoning, "echo_reasoning": step.answer.wants_reasoning_back}
    insert_trace_step(step.trace)
    return append_block(
        run.session_id,
        run.id,
        Block.Kind.ASSISTANT,
        step.message_id,
        step.answer.text,
        data or None,
    )


def provider_ids_in(blocks: list[StoredBlock]) -> set[str]:
    return {
        call["provider_id"]
        for block in blocks
        if block.data
        for call in block.data.get("calls", ())
    }


def made_up_provider_id(call_id: uuid.UUID) -> str:
    return f"call_{call_id.hex}"
