"""One step of a run: asking the model, and recording what it said."""

import asyncio
import uuid
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.llm.assembly import AT_TOKEN_LIMIT, WHOLE, Answer
from agents.llm.endpoint import ModelEndpoint
from agents.llm.wire import ModelRequest
from agents.output_schemas import Misfit, fitting_json
from config.core.database import in_database
from sessions.engine import feed, leases
from sessions.engine.activating import refresh_route, route_is_stale
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.asking import ask_route, failure_of, insert_trace_step
from sessions.engine.blocks import append_block
from sessions.engine.builtins import tools_to_offer
from sessions.engine.context import build_messages
from sessions.engine.events import StoredBlock
from sessions.engine.images import data_urls, images_to_send
from sessions.engine.prompting import prompt_parts
from sessions.models import Block, TraceStep

Kind = Block.Kind


@dataclass(frozen=True, slots=True)
class Step:
    message_id: str
    answer: Answer
    trace: TraceStep
    origin: str = ""
    is_json: bool = False


async def take_step(run: ActiveRun) -> Step:
    """Stream a whole, usable answer to the run's followers, or raise RunFailure."""
    snapshot = run.agent.snapshot
    asked, kinds_since = _this_attempt(run.blocks)
    if kinds_since.count(Kind.ASSISTANT) >= snapshot.max_steps:
        raise RunFailure(_("The agent reached its limit of %d steps.") % snapshot.max_steps)
    schema = (asked.data and asked.data.get("output_schema")) or snapshot.output_schema
    step = await _usable_step(run, holds_text=bool(schema))
    if not schema or step.answer.calls:
        return step
    try:
        step.answer.text_pieces = [await asyncio.to_thread(fitting_json, schema, step.answer.text)]
    except Misfit as misfit:
        data = {"problem": str(misfit)}
        run.blocks.append(await in_database(_record_unusable, run, step, Kind.MISFIT, data))
        if Kind.MISFIT in kinds_since:
            message = _("The answer does not fit the output schema, even after a repair: %s.")
            raise RunFailure(message % misfit) from None
        return await take_step(run)
    return Step(step.message_id, step.answer, step.trace, step.origin, is_json=True)


def _this_attempt(blocks: list[StoredBlock]) -> tuple[StoredBlock, list[str]]:
    """The run's message, and the kinds of its blocks since it began or was last continued."""
    kinds = []
    for block in reversed(blocks):
        if block.kind == Kind.USER:
            break
        kinds.append(block.kind)
    return block, kinds[: kinds.index(Kind.CONTINUED)] if Kind.CONTINUED in kinds else kinds


async def _usable_step(run: ActiveRun, *, holds_text: bool) -> Step:
    """With `holds_text`, followers get the answer only once it is stored."""
    if route_is_stale(run):
        await in_database(refresh_route, run)
    image_ids = images_to_send(run.blocks)
    images = await in_database(data_urls, image_ids) if image_ids else {}
    agent, tools = run.agent, tools_to_offer(run.agent, run.blocks)

    prompt = "\n\n".join((await prompt_parts(run)).values())

    def request_for(model: ModelEndpoint) -> ModelRequest:
        messages = build_messages(prompt, run.blocks, model.origin, images)
        return ModelRequest(messages, tools, agent.snapshot.model)

    draft = feed.begin_answer(run.id)
    answer, model, trace = await ask_route(run, request_for, draft.add, holds_text=holds_text)
    step = Step(draft.message_id, answer, trace, model.origin)
    if why := _why_unusable(answer, agent.snapshot.model.max_tokens):
        can_go_on = answer.finish_reason in AT_TOKEN_LIMIT and answer.text.strip()
        kind = Kind.FRAGMENT if can_go_on and not holds_text else None
        await in_database(_record_unusable, run, step, kind, {"at_token_limit": True})
        raise RunFailure(failure_of(model, why))
    return step


def _why_unusable(answer: Answer, max_tokens: int) -> str:
    if answer.finish_reason in AT_TOKEN_LIMIT:
        return _("its answer was cut off at the limit of %d tokens") % max_tokens
    if answer.finish_reason not in WHOLE:
        return _("the provider cut its answer off (%s)") % str(answer.finish_reason)[:50]
    return "" if answer.calls or answer.text.strip() else _("its answer was empty")


@transaction.atomic
def _record_unusable(run: ActiveRun, step: Step, kind: str | None, data: dict[str, Any]) -> Any:
    leases.hold(run)
    step.trace.succeeded = False
    insert_trace_step(step.trace)
    if kind is None:
        return None
    return append_block(run.session_id, run.id, kind, step.message_id, step.answer.text, data)


def record_step(run: ActiveRun, step: Step, calls: list[dict[str, Any]]) -> StoredBlock:
    answer = step.answer
    data: dict[str, Any] = {"calls": calls} if calls else {}
    if reasoning := answer.reasoning:
        data |= {"reasoning": reasoning, "echo_reasoning": answer.wants_reasoning_back}
    if answer.echo:
        data["echo"] = answer.echo
    if data:
        data["origin"] = step.origin
    if step.is_json:
        data["is_json"] = True
    insert_trace_step(step.trace)
    return append_block(
        run.session_id, run.id, Kind.ASSISTANT, step.message_id, answer.text, data or None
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
