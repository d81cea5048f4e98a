"""One step of a run: asking the model, and recording what it said."""

import asyncio
import uuid
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.arguments import argument_validator
from agents.behaviour import Masked
from agents.code import middleware as api
from agents.llm.assembly import AT_TOKEN_LIMIT, WHOLE, Answer, ProposedCall
from agents.llm.endpoint import ModelEndpoint
from agents.llm.wire import ModelRequest
from agents.output_schemas import Misfit, fitting_json
from config.core import exact_json
from config.core.database import in_database
from sessions.engine import feed, leases
from sessions.engine.activating import refresh_route, route_is_stale
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.asking import ask_route, failure_of, insert_trace_step, trace_without_model
from sessions.engine.blocks import append_block
from sessions.engine.builtins import offered_builtins, tools_to_offer
from sessions.engine.context import build_messages
from sessions.engine.events import StoredBlock
from sessions.engine.images import data_urls, images_to_send
from sessions.engine.prompting import system_prompt
from sessions.middleware.chain import adopt_reply, as_reply
from sessions.middleware.conversation import PUT_BACK, masker_of
from sessions.middleware.masked_model import unmasked_json, with_note
from sessions.middleware.masking import Masker
from sessions.models import Block, TraceStep
from sessions.tracing.notes import note

Kind = Block.Kind


@dataclass(frozen=True, slots=True)
class Ruling:
    """What the tool hooks made of a call."""

    arguments: dict[str, Any]
    answered_by: str = ""
    result: api.Result | None = None
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Step:
    message_id: str
    answer: Answer
    trace: TraceStep
    origin: str = ""
    is_json: bool = False
    rulings: dict[tuple[int, int | None], Ruling] = field(default_factory=dict)
    """By the call's position and, in a batch, the row's."""
    put_back: dict[str, Masked] = field(default_factory=dict)


async def take_step(run: ActiveRun, given: api.Reply | None = None) -> Step:
    """Stream a whole, usable answer to the run's followers, or raise RunFailure."""
    snapshot = run.agent.snapshot
    asked, kinds_since = _this_attempt(run.blocks)
    if kinds_since.count(Kind.ASSISTANT) >= snapshot.max_steps:
        raise RunFailure(_("The agent reached its limit of %d steps.") % snapshot.max_steps)
    schema = (asked.data and asked.data.get("output_schema")) or snapshot.output_schema
    if given:
        step = _step_of_hook(run, given)
    elif call := _call_of_button(asked, run.blocks):
        step = _step_of_button(run, call)
    else:
        step = await (_step_through_hooks if run.chain else _usable_step)(run, schema)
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
        return await take_step(run, given)
    return replace(step, is_json=True)


def _this_attempt(blocks: list[StoredBlock]) -> tuple[StoredBlock, list[str]]:
    """The run's message, and the kinds of its blocks since it began or was last continued."""
    kinds = []
    for block in reversed(blocks):
        if block.kind == Kind.USER:
            break
        kinds.append(block.kind)
    return block, kinds[: kinds.index(Kind.CONTINUED)] if Kind.CONTINUED in kinds else kinds


def _step_of_hook(run: ActiveRun, reply: api.Reply) -> Step:
    if not (reply.calls or reply.text.strip()):
        raise RunFailure(_("The agent's middleware gave an empty answer."))
    return Step(
        str(uuid.uuid4()), adopt_reply(Answer(), reply), trace_without_model(run, "middleware")
    )


def _call_of_button(asked: StoredBlock, blocks: list[StoredBlock]) -> dict[str, Any] | None:
    """The call that the message's button makes, unless it has been made."""
    if not (call := asked.data and asked.data.get("page", {}).get("call")):
        return None
    is_made = any(block.kind == Kind.ASSISTANT and block.id > asked.id for block in blocks)
    return None if is_made else call


def _step_of_button(run: ActiveRun, call: dict[str, Any]) -> Step:
    """From here on it is a call like any that the model proposes."""
    tool = run.agent.tools.get(call["tool"])
    name, arguments = tool.offered_as if tool else call["tool"], exact_json.dumps(call["arguments"])
    answer = Answer(calls=[ProposedCall(None, name=name, pieces=[arguments])], finish_reason="stop")
    return Step(str(uuid.uuid4()), answer, trace_without_model(run, "button"))


async def _step_through_hooks(run: ActiveRun, schema: Any) -> Step:
    assert run.chain
    taken: list[Step] = []

    async def take(_step: api.Step) -> api.Reply:
        taken.append(await _usable_step(run, schema))
        return as_reply(taken[0].answer)

    reply = await run.chain.around("on_step", take, _next_step(run.blocks))
    if taken and (reply.calls or reply.text.strip()):
        adopt_reply(taken[0].answer, reply)
        return taken[0]
    return _step_of_hook(run, reply)


def _next_step(blocks: list[StoredBlock]) -> api.Step:
    number, states = 1, {}
    tools: dict[str, str] = {}
    for block in blocks:
        if block.kind == Kind.USER:
            number, tools = 1, {}
        elif block.kind == Kind.ASSISTANT:
            number += 1
            tools = {call["id"]: call["tool"] for call in (block.data or {}).get("calls", ())}
        elif block.kind == Kind.TOOL:
            states[block.data["call"]] = str(block.data["state"])
    return api.Step(number, tuple((tool, states.get(id_, "")) for id_, tool in tools.items()))


def _put_back(run: ActiveRun, masker: Masker, answer: Answer, schema: Any) -> dict[str, Masked]:
    """Gives the numbers that would not be recognised again where they now stand."""
    bare = masker.needing_a_label(" ".join([answer.text, *(c.arguments for c in answer.calls)]))
    builtins = offered_builtins(run.agent.snapshot, run.blocks)
    for call in answer.calls:
        tool = run.agent.offered.get(call.name) or builtins.get(call.name)
        call.pieces = [unmasked_json(masker, call.arguments, tool.validator if tool else None)]
    if schema and not answer.calls:
        answer.text_pieces = [unmasked_json(masker, answer.text, argument_validator(schema))]
    else:
        answer.text_pieces = [masker.unmask(answer.text)]
    return bare


async def _usable_step(run: ActiveRun, schema: Any) -> Step:
    """Followers get an answer that may yet change only once it is stored."""
    holds_text = bool(schema or (run.chain and run.chain.rewrites_replies))
    if route_is_stale(run):
        await in_database(refresh_route, run)
    image_ids = images_to_send(run.blocks)
    images = await in_database(data_urls, image_ids) if image_ids else {}
    agent, tools = run.agent, tools_to_offer(run.agent, run.blocks)
    write = partial(system_prompt, run)
    prompt = await (run.chain.around("on_system_prompt", write) if run.chain else write())
    masker = await masker_of(run) if agent.snapshot.masking else None
    if masker:
        prompt = with_note(prompt)

    def request_for(model: ModelEndpoint) -> ModelRequest:
        messages = build_messages(prompt, run.blocks, model.origin, images)
        return ModelRequest(messages, tools, agent.snapshot.model)

    draft = feed.begin_answer(run.id)
    answer, model, trace = await ask_route(
        run, request_for, draft.add, holds_text=holds_text, masker=masker, is_step=True
    )
    put_back = _put_back(run, masker, answer, schema) if masker else {}
    step = Step(draft.message_id, answer, trace, model.origin, put_back=put_back)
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
    note(step.trace, message=step.message_id)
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
    if step.put_back:
        data[PUT_BACK] = step.put_back
    if step.is_json:
        data["is_json"] = True
    note(step.trace, message=step.message_id)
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
