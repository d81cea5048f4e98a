"""Which parts a run has on the chat page, in order. The page and its stream both render these."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from django.db.models import Prefetch, prefetch_related_objects
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from config.accounts.caller import Caller
from mcp_servers.calls import Endpoint
from mcp_servers.oauth.grants import is_fully_connected, server_asked_for, servers_to_connect
from sessions.access.denials import ways_to_ask
from sessions.approvals.plans import ShownStep, is_plan, plan_of
from sessions.chat.call_parts import (
    batch_part,
    call_html,
    child_of,
    delegation_parts,
    has_rows,
    is_a_step,
    may_delegate,
    returned_part,
    sent_write_html,
)
from sessions.chat.parts import Part, Turn, answer_part_id
from sessions.citations import citations_in, search_problems
from sessions.continuing import may_be_continued
from sessions.files.attaching import files_of
from sessions.markdown import render_markdown
from sessions.models import Block, Run, ToolCall
from sessions.outcomes.feedback import MAX_REASON_LENGTH, Opinion, opinions_of
from sessions.pages.parts import page_parts
from sessions.replacing import IN_PLACE_OF, writes_to_tell

MAX_CARDS = 3
"""An answer with more approvals than this links to its batch instead."""
MAX_DENIED_ROWS = 20


def turns_of(runs: Sequence[Run], viewer: Caller) -> list[Turn]:
    """The runs are the viewer's own. Their `calls` are then those of the model, and no rows."""
    _load(runs)
    turns = [Turn(run, [*parts_of(run, viewer), _ending(run)]) for run in runs]
    opinions = opinions_of(runs)
    for turn in turns:
        if opinion := opinions.get(turn.run.pk):
            draw = partial(feedback_html, turn.run, opinion)
            turn.parts.append(Part(f"feedback-{turn.run.pk}", draw))
    return turns


def feedback_html(run: Run, opinion: Opinion, *, asks_why: bool = False) -> SafeString:
    context = {"run": run, "opinion": opinion, "asks_why": asks_why}
    limits = {"ratings": range(1, 6), "max_length": MAX_REASON_LENGTH}
    return render_to_string("chat/feedback.html", context | limits)


def _load(runs: Sequence[Run]) -> None:
    made_by_model = ToolCall.objects.filter(batch=None).select_related("started_batch")
    prefetch_related_objects(runs, "blocks", Prefetch("calls", made_by_model))
    if parents := [run for run in runs if any(map(may_delegate, run.calls.all()))]:
        children = Run.objects.select_related("session").defer("draft")
        prefetch_related_objects(parents, Prefetch("children", children))
        _load([child for run in parents for child in run.children.all()])


def parts_of(run: Run, viewer: Caller) -> Iterator[Part]:
    calls = defaultdict(list)
    for call in sorted(run.calls.all(), key=lambda call: call.position):
        calls[call.turn].append(call)
    for block in run.shown_blocks():
        if block.kind == Block.Kind.USER and not run.parent_id:
            said = {"text": block.text, "files": files_of(block.data), "editable": run.pk}
            question = partial(render_to_string, "chat/question.html", said)
            yield from _replaced_parts(run, viewer)
            yield Part(f"question-{block.pk}", question, is_final=True)
        elif block.kind in (Block.Kind.ASSISTANT, Block.Kind.FRAGMENT):
            yield Part(answer_part_id(block.message_id), partial(_answer, block), is_final=True)
            yield from _call_parts(calls[block.message_id], viewer)
    if part := _sources(run):
        yield part
    asked_for = set(map(server_asked_for, _explanations(run)))
    for name in sorted(filter(None, asked_for)):
        yield Part(f"connect-{run.pk}-{name}", partial(_connect, name, run, viewer))
    if denied := list(_denied(run)):
        yield Part(f"access-{run.pk}", partial(ways_to_ask, denied, viewer))


def _denied(run: Run) -> Iterator[ToolCall]:
    for call in run.calls.all():
        if has_rows(call):
            yield from call.started_batch.rows.filter(state=ToolCall.State.DENIED)[:MAX_DENIED_ROWS]
        elif call.state == ToolCall.State.DENIED:
            yield call


def _replaced_parts(run: Run, viewer: Caller) -> Iterator[Part]:
    """What it replaced can be opened. The writes sent there stay in sight, as they stand now."""
    if not run.message_id.startswith(IN_PLACE_OF):
        return
    replaced = Run.objects.filter(session=run.session_id, replaced_by=run.pk)
    writes = list(writes_to_tell(replaced).select_related("started_batch"))
    draw = partial(render_to_string, "chat/replaced.html", {"run": run, "has_writes": bool(writes)})
    yield Part(f"replaced-{run.pk}", draw, is_final=True)
    batches = {call.turn: call for call in writes if has_rows(call)}
    for call in writes:
        if not has_rows(call):
            yield Part(f"call-{call.pk}", partial(sent_write_html, call, viewer), depth=1)
    for call in batches.values():
        yield replace(batch_part(call, viewer, "chat/batch.html"), depth=1)


def _ending(run: Run) -> Part:
    context = {
        "run": run,
        "can_continue": partial(may_be_continued, run),
        "plan_step": partial(_step_under_way, run),
    }
    return Part(f"ending-{run.pk}", partial(render_to_string, "chat/ending.html", context))


def _step_under_way(run: Run) -> ShownStep | None:
    """The checklist itself may have scrolled out of sight."""
    plans = sorted(filter(is_plan, run.calls.all()), key=lambda call: call.created_at)
    return plan_of(plans[-1]).under_way if plans else None


def _explanations(run: Run) -> Iterator[str]:
    for call in run.calls.all():
        yield call.explanation
        if has_rows(call):
            failed = call.started_batch.rows.filter(state=ToolCall.State.FAILED)
            yield from failed.values_list("explanation", flat=True).distinct()


def _sources(run: Run) -> Part | None:
    """The passages that its answers cite, and what went wrong in its searches."""
    blocks = sorted(run.blocks.all(), key=lambda block: block.pk)
    answers = "\n".join(block.text for block in blocks if block.kind == Block.Kind.ASSISTANT)
    context = {
        "citations": citations_in(answers, run),
        "problems": search_problems(blocks, run.calls.all()),
    }
    draw = partial(render_to_string, "chat/sources.html", context)
    return Part(f"sources-{run.pk}", draw) if any(context.values()) else None


def _call_parts(calls: list[ToolCall], viewer: Caller) -> Iterator[Part]:
    is_batch = sum(bool(call.asked_at) for call in calls) > MAX_CARDS or any(map(has_rows, calls))
    if returned := [call for call in calls if call.state == ToolCall.State.RETURNED]:
        yield returned_part(returned)
    for call in calls:
        if child := child_of(call):
            yield from delegation_parts(call, child, parts_of(child, viewer))
        elif is_a_step(call) and (is_plan(call) or not (is_batch and call.asked_at)):
            yield Part(f"call-{call.pk}", partial(call_html, call, viewer))
        yield from (Part(*each) for each in page_parts(call, viewer))
    if is_batch:
        yield batch_part(calls[0], viewer, "chat/batch.html")


def _connect(name: str, run: Run, viewer: Caller) -> SafeString:
    server = servers_to_connect().filter(name=name).first()
    if server is None:
        return SafeString()
    context = {
        "name": name,
        "is_connected": is_fully_connected(Endpoint.of(server), viewer),
        "conversation": run.conversation_path,
    }
    return render_to_string("chat/connect.html", context)


def _answer(block: Block) -> SafeString:
    context = {
        "block": block,
        "reasoning": (block.data or {}).get("reasoning", ""),
        "html": render_markdown(block.text),
        "is_incomplete": block.kind == Block.Kind.FRAGMENT,
    }
    return render_to_string("chat/answer.html", context)
