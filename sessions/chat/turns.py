"""A run as the chat page shows it: a list of parts. The page and its stream both render these."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from django.db.models import Prefetch, prefetch_related_objects
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from config.accounts.caller import Caller
from mcp_servers.calls import Endpoint
from mcp_servers.oauth.grants import is_fully_connected, server_asked_for, servers_to_connect
from sessions.approvals.cards import card_of, step_of
from sessions.approvals.inbox.batches import SeenBatch
from sessions.batches.rows import FOR_EACH_ROW
from sessions.citations import citations_in, search_problems
from sessions.continuing import may_be_continued
from sessions.files.attaching import files_of
from sessions.files.results import table_of
from sessions.markdown import render_markdown
from sessions.models import Block, Run, ToolCall

MAX_CARDS = 3
"""An answer with more approvals than this links to its batch instead."""


@dataclass(frozen=True, slots=True)
class Part:
    id: str
    draw: Callable[[], SafeString]
    is_final: bool = False
    """It will never look different, so a stream draws it once."""

    def html(self) -> SafeString:
        """With a digest, by which the page leaves a part alone if it has not changed."""
        inner = self.draw()
        digest = hashlib.sha256(inner.encode()).hexdigest()[:16]
        return format_html('<div id="{}" data-digest="{}">{}</div>', self.id, digest, inner)


@dataclass(frozen=True, slots=True)
class Turn:
    run: Run
    parts: list[Part]


def answer_part_id(message_id: str) -> str:
    return f"answer-{message_id}"


def turns_of(runs: Sequence[Run], viewer: Caller) -> list[Turn]:
    """The runs are the viewer's own. Their `calls` are then those of the model, and no rows."""
    made_by_model = ToolCall.objects.filter(batch=None).select_related("started_batch")
    prefetch_related_objects(runs, "blocks", Prefetch("calls", made_by_model))
    return [Turn(run, list(_parts(run, viewer))) for run in runs]


def _parts(run: Run, viewer: Caller) -> Iterator[Part]:
    calls = defaultdict(list)
    for call in sorted(run.calls.all(), key=lambda call: call.position):
        calls[call.turn].append(call)
    blocks = sorted(run.blocks.all(), key=lambda block: block.pk)
    continued_at = max((b.pk for b in blocks if b.kind == Block.Kind.CONTINUED), default=0)
    for block in blocks:
        if block.kind == Block.Kind.FRAGMENT and block.pk < continued_at:
            continue  # Its words come again.
        if block.kind == Block.Kind.USER:
            said = {"text": block.text, "files": files_of(block.data)}
            question = partial(render_to_string, "chat/question.html", said)
            yield Part(f"question-{block.pk}", question, is_final=True)
        elif block.kind in (Block.Kind.ASSISTANT, Block.Kind.FRAGMENT):
            yield Part(answer_part_id(block.message_id), partial(_answer, block), is_final=True)
            yield from _call_parts(calls[block.message_id], viewer)
    if part := _sources(run):
        yield part
    asked_for = set(map(server_asked_for, _explanations(run)))
    for name in sorted(filter(None, asked_for)):
        yield Part(f"connect-{run.pk}-{name}", partial(_connect, name, run, viewer))
    ending = {"run": run, "can_continue": partial(may_be_continued, run)}
    yield Part(f"ending-{run.pk}", partial(render_to_string, "chat/ending.html", ending))


def has_rows(call: ToolCall) -> bool:
    return hasattr(call, "started_batch")


def batch_part(call: ToolCall, viewer: Caller, template: str) -> Part:
    """One card for all the rows and approvals of the call's turn."""
    batch = SeenBatch(call.run_id, call.turn, viewer, is_own=True)
    return Part(f"batch-{call.turn}", partial(render_to_string, template, {"batch": batch}))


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
    for call in calls:
        if not (is_batch and call.asked_at) and not has_rows(call):
            yield Part(f"call-{call.pk}", partial(_call, call, viewer))
    if is_batch:
        yield batch_part(calls[0], viewer, "chat/batch.html")


def _connect(name: str, run: Run, viewer: Caller) -> SafeString:
    server = servers_to_connect().filter(name=name).first()
    if server is None:
        return SafeString()
    context = {
        "name": name,
        "is_connected": is_fully_connected(Endpoint.of(server), viewer),
        "conversation": reverse("chat-conversation", args=[run.session.agent.slug, run.session_id]),
    }
    return render_to_string("chat/connect.html", context)


def _answer(block: Block) -> SafeString:
    context = {
        "reasoning": (block.data or {}).get("reasoning", ""),
        "html": render_markdown(block.text),
        "is_incomplete": block.kind == Block.Kind.FRAGMENT,
    }
    return render_to_string("chat/answer.html", context)


def _call(call: ToolCall, viewer: Caller) -> SafeString:
    if call.asked_at:
        return render_to_string("approvals/card.html", {"card": card_of(call, viewer)})
    if call.tool == FOR_EACH_ROW:
        return render_to_string("chat/refused_batch.html", {"call": call})
    if table := table_of(call):
        rows = [list(zip(table.columns, row, strict=True)) for row in table.rows]
        return render_to_string("chat/query.html", {"call": call, "table": table, "rows": rows})
    return render_to_string("chat/step.html", {"step": step_of(call)})
