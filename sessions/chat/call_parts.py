"""How each kind of call is drawn in a turn."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from agents.snapshot import SUBAGENT_PREFIX
from config.accounts.caller import Caller
from sessions.approvals.cards import card_of
from sessions.approvals.inbox.batches import SeenBatch
from sessions.approvals.steps import cases_of, step_of
from sessions.batches.rows import FOR_EACH_ROW, TELL_THE_USER
from sessions.chat.parts import Part
from sessions.engine.planning import UPDATE_PLAN
from sessions.files.results import table_of
from sessions.models import Run, ToolCall
from sessions.pages.asking import asks_for_form

_TONES: dict[str, str] = {
    Run.Status.WAITING: "wait",
    Run.Status.COMPLETED: "good",
    Run.Status.FAILED: "bad",
}


def has_rows(call: ToolCall) -> bool:
    return hasattr(call, "started_batch")


def may_delegate(call: ToolCall) -> bool:
    return call.tool.startswith(SUBAGENT_PREFIX)


def child_of(call: ToolCall) -> Run | None:
    """The sub-agent's run, if the call started one."""
    children = call.run.children.all() if may_delegate(call) else ()
    return next((child for child in children if child.message_id == str(call.pk)), None)


def is_a_step(call: ToolCall) -> bool:
    """Others show in their batch, in the checklist, as a form or as the cases that they met."""
    is_drawn_otherwise = has_rows(call) or call.tool == UPDATE_PLAN or asks_for_form(call)
    return not (is_drawn_otherwise or call.state == ToolCall.State.RETURNED)


def delegation_parts(call: ToolCall, child: Run, its_parts: Iterable[Part]) -> Iterator[Part]:
    context = {"call": call, "child": child, "tone": _TONES.get(child.status, "")}
    yield Part(f"call-{call.pk}", partial(render_to_string, "chat/delegation.html", context))
    for part in its_parts:
        yield replace(part, depth=part.depth + 1)


def batch_part(call: ToolCall, viewer: Caller, template: str) -> Part:
    """One card for all the rows and approvals of the call's turn."""
    batch = SeenBatch(call.run_id, call.turn, viewer, is_own=True)
    return Part(f"batch-{call.turn}", partial(render_to_string, template, {"batch": batch}))


def returned_part(calls: list[ToolCall]) -> Part:
    """One for all such calls of a turn, which mostly share their cases."""
    tools = [c.arguments["tool"] if c.tool == FOR_EACH_ROW else c.tool for c in calls]
    context = {"cases": cases_of(calls), "tools": list(dict.fromkeys(tools))}
    draw = partial(render_to_string, "chat/returned.html", context)
    return Part(f"returned-{calls[0].turn}", draw, is_final=True)


def call_html(call: ToolCall, viewer: Caller) -> SafeString:
    if call.asked_at:
        return render_to_string("approvals/card.html", {"card": card_of(call, viewer)})
    if call.tool == FOR_EACH_ROW:
        why = call.explanation.removesuffix(TELL_THE_USER).rstrip()
        return render_to_string("chat/refused_batch.html", {"call": call, "why": why})
    if table := table_of(call):
        rows = [list(zip(table.columns, row, strict=True)) for row in table.rows]
        return render_to_string("chat/query.html", {"call": call, "table": table, "rows": rows})
    return render_to_string("chat/step.html", {"step": step_of(call)})


def sent_write_html(call: ToolCall, viewer: Caller) -> SafeString:
    """A card only while it needs a person. Otherwise what was sent, and how it ended."""
    if call.waits_for_person:
        return call_html(call, viewer)
    context = {"step": step_of(call), "signatures": call.signatures.select_related("user")}
    return render_to_string("chat/sent_write.html", context)
