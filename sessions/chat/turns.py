"""A run as the chat page shows it: a list of parts. The page and its stream both render these."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from django.db.models import prefetch_related_objects
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from config.accounts.caller import Caller
from mcp_servers.calls import Endpoint
from mcp_servers.oauth.grants import is_fully_connected, server_asked_for, servers_to_connect
from sessions.approvals.cards import card_of, step_of, summary_of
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
    """The runs are the viewer's own."""
    prefetch_related_objects(runs, "blocks", "calls")
    return [Turn(run, list(_parts(run, viewer))) for run in runs]


def _parts(run: Run, viewer: Caller) -> Iterator[Part]:
    calls = defaultdict(list)
    for call in sorted(run.calls.all(), key=lambda call: call.position):
        calls[call.turn].append(call)
    for block in sorted(run.blocks.all(), key=lambda block: block.pk):
        if block.kind == Block.Kind.USER:
            question = partial(render_to_string, "chat/question.html", {"text": block.text})
            yield Part(f"question-{block.pk}", question, is_final=True)
        elif block.kind in (Block.Kind.ASSISTANT, Block.Kind.FRAGMENT):
            yield Part(answer_part_id(block.message_id), partial(_answer, block), is_final=True)
            yield from _call_parts(calls[block.message_id], viewer)
    asked_for = {server_asked_for(call.explanation) for call in run.calls.all()}
    for name in sorted(filter(None, asked_for)):
        yield Part(f"connect-{run.pk}-{name}", partial(_connect, name, run, viewer))
    yield Part(f"ending-{run.pk}", partial(render_to_string, "chat/ending.html", {"run": run}))


def _call_parts(calls: list[ToolCall], viewer: Caller) -> Iterator[Part]:
    approvals = [call for call in calls if call.asked_at]
    is_batch = len(approvals) > MAX_CARDS
    for call in calls:
        if not (is_batch and call.asked_at):
            yield Part(f"call-{call.pk}", partial(_call, call, viewer))
    if is_batch:
        yield Part(f"batch-{calls[0].turn}", partial(_batch, approvals))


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


def _batch(approvals: list[ToolCall]) -> SafeString:
    return render_to_string("chat/batch.html", {"summary": summary_of(approvals)})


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
    return render_to_string("chat/step.html", {"step": step_of(call)})
