"""The Markdown export. Whatever program shows it, nothing in it loads an image or runs as HTML."""

import re
import uuid
from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from config.core import exact_json
from config.core.stored_text import translated
from sessions.exports.transcript import ExportedTurn, SaidMessage, Transcript
from sessions.models import Run, ToolCall
from sessions.protocols.shapes import Approval, BatchObject, Call, RunObject

_SIGNS = re.compile(r"[\\`*_\[\]<>|~&$#]|(?<![^\n])[-+=]")
_LIST_NUMBER = re.compile(r"(?m)^(\d+)([.)])(?= )")
_as_others_read = MarkdownIt("commonmark")


def as_markdown(transcript: Transcript, site: str) -> str:
    """`site` goes before the paths of cited passages and of batches."""
    parts = [
        f"# {_line(transcript.title)}",
        _("Agent: %(agent)s. Exported on %(time)s.")
        % {"agent": _line(transcript.agent), "time": _time(transcript.exported_at)},
        *(part for turn in transcript.turns for part in _turn(turn, site)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _turn(turn: ExportedTurn, site: str) -> Iterator[str]:
    run, mark = turn.run, " (" + _("replaced") + ")" if turn.replaced_by else ""
    for number, message in enumerate(turn.messages):
        if number < 2:
            who = _("You") if message.role == "user" else _("Agent")
            yield f"## {who} · {_time(message.at)}{mark}"
        yield from _message(message, site)
        for call_id in message.calls:
            yield from _call_and_those_within(call_id, run, site)
    if run.status != Run.Status.COMPLETED:
        yield f"**{run.status.label}** {_line(translated(run.error or ''))}".strip()


def _message(message: SaidMessage, site: str) -> Iterator[str]:
    if names := [_line(file.name or _("Image")) for file in message.files]:
        yield _("Attached files") + ": " + ", ".join(names)
    if message.role == "user":
        yield _quoted(message.content)
        return
    if message.reasoning:
        yield from (_italic(_("Reasoning")), _quoted(message.reasoning))
    yield _answer(message.content, site)
    if message.is_incomplete:
        yield _italic(_("Incomplete answer"))
    if links := [f"[{_line(each.label)}]({site}{each.url})" for each in message.citations]:
        yield _("Sources:") + " " + ", ".join(links)


def _call_and_those_within(call_id: uuid.UUID, run: RunObject, site: str) -> Iterator[str]:
    call = next(call for call in (*run.approvals, *run.calls) if call.id == call_id)
    yield f"### {_line(call.tool)} · {call.status.label}"
    yield _fenced(exact_json.dumps(call.arguments), "json")
    if isinstance(call, Approval):
        yield "\n".join(f"- {line}" for line in _approval(call))
    yield from _ending(call)
    yield from (_batch(batch, site) for batch in run.batches if batch.id == call_id)
    for inner in run.calls:
        if inner.within == call_id:
            yield _italic(_("Sub-agent"))
            yield from _call_and_those_within(inner.id, run, site)


def _approval(call: Approval) -> Iterator[str]:
    yield _("Rule") + ": " + _line(translated(call.reason))
    for fact in call.facts:
        yield f"{_line(fact.label)}: {_line(fact.problem or exact_json.dumps(fact.value))}"
    for signed in call.signatures:
        verdict = _("Approved") if signed.decision == "approve" else _("Rejected")
        said = [f"{verdict}: {_line(signed.user)}", _time(signed.at), _line(signed.reason)]
        yield " · ".join(filter(None, said))
    if call.review:
        yield str(ToolCall.Review(call.review).label)


def _ending(call: Call) -> Iterator[str]:
    yield _quoted(translated(call.explanation or ""))
    if call.result:
        yield from (_("Result") + ":", _fenced(call.result))


def _batch(batch: BatchObject, site: str) -> str:
    lines = [f"[{_line(batch.tool)}]({site}{batch.page})", ""]
    for rows in batch.rows:
        totals = [_line(f"{t.field} {t.total} {t.currency or ''}") for t in rows.totals]
        lines.append(" · ".join([f"- {rows.status.label}: {rows.count}", *totals]))
    return "\n".join(lines)


def _answer(text: str, site: str) -> str:
    """As the model wrote it, unless it has HTML or an image, or would swallow what follows."""
    tokens = _as_others_read.parse(f"{text}\n\n---")
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    if "![" in text or kinds & {"html_block", "html_inline"} or tokens[-1].type != "hr":
        return _fenced(text)
    return text.replace("](/chat/passages/", f"]({site}/chat/passages/")


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SIGNS.sub(r"\\\g<0>", text))


def _line(text: str) -> str:
    return _escaped(" ".join(text.split()))


def _italic(text: str) -> str:
    return f"*{text}*"


def _quoted(text: str) -> str:
    return "  \n".join(f"> {_escaped(line)}" for line in text.splitlines())


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return f"{fence}{language}\n{text}\n{fence}"


def _time(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M %Z}"
