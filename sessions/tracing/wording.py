"""A span's codes and figures in words."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from django.template.defaultfilters import floatformat
from django.utils import timezone
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from agents.rules.sign_off import Mode, Signers
from config.core.stored_text import translated
from sessions.models import Run, ToolCall
from sessions.tracing.shapes import Span

KINDS = {
    "agent": _("Agent"),
    "model": _("Model"),
    "compaction": _("Compaction"),
    "retrieval": _("Retrieval"),
    "skill": _("Skill"),
    "tool": _("Tool"),
    "batch": _("Batch"),
    "lookup": _("Facts"),
    "wait": _("Wait"),
    "request": _("Sent"),
}
_WAITS = {
    "approval": _("for approval"),
    "review": _("for review"),
    "outcome": _("for the outcome to be recorded"),
}
_LAYERS = {
    1: _("Access, stop switches and caps"),
    2: _("A floor that no agent can lower"),
    3: _("The agent's rules"),
    4: _("The agent's setting for this tool"),
    5: _("The tool's effect"),
}
_TEXTS = {
    "message": _("Message"),
    "arguments": _("Arguments"),
    "reason": _("The gate's reason"),
    "facts": _("Facts"),
    "result": _("Result"),
    "sources": _("Sources"),
    "explanation": _("How it ended"),
    "notes": _("Signers' notes"),
    "answer": _("Answer"),
    "error": _("Error"),
}


def duration(milliseconds: float) -> str:
    seconds = max(milliseconds, 0) / 1000
    if seconds < 1:
        return gettext("%d ms") % (seconds * 1000)
    if seconds < 120:
        return gettext("%s s") % floatformat(seconds, 1)
    if seconds < 7200:
        return gettext("%d min") % (seconds / 60)
    return gettext("%s h") % floatformat(seconds / 3600, 1)


def number(value: int) -> str:
    return floatformat(value, "g")


def money(cost: Decimal) -> str:
    return "$" + floatformat(cost, 6 if cost < Decimal("0.01") else 4)


def _counts(counts: dict[str, int], name: Callable[[str], object] = str) -> str:
    return " · ".join(f"{name(key)} {number(count)}" for key, count in counts.items())


def _prompt_part(name: str) -> object:
    ours = {
        "instructions": _("instructions"),
        "memory": _("memory"),
        "memory fields": _("memory fields"),
    }
    return ours.get(name, name)


def _state(code: str) -> object:
    return ToolCall.State(code).label


def _yes(_value: object) -> object:
    return _("Yes")


_FACTS: dict[str, tuple[object, Callable[[Any], object]]] = {
    "status": (_("State"), lambda code: Run.Status(code).label),
    "state": (_("State"), _state),
    "review": (_("Review"), lambda code: ToolCall.Review(code).label),
    "skill": (_("Skill"), str),
    "version": (_("Version"), str),
    "path": (_("File"), str),
    "is_candidate": (_("Candidate"), _yes),
    "waited_ms": (_("Waited for people"), duration),
    "continued": (_("Times continued"), number),
    "provider": (_("Provider"), str),
    "model": (_("Model"), str),
    "attempt": (_("Attempt"), number),
    "first_token_ms": (_("First token after"), duration),
    "finish_reason": (_("Finish reason"), str),
    "fault": (_("Kind of fault"), str),
    "http_status": (_("HTTP status"), str),
    "prompt": (_("Prompt, in characters"), lambda counts: _counts(counts, _prompt_part)),
    "input_tokens": (_("Tokens in"), number),
    "cached_tokens": (_("Of those, cached"), number),
    "output_tokens": (_("Tokens out"), number),
    "cost": (_("Cost"), money),
    "is_write": (_("Write"), _yes),
    "mode": (_("Gate"), lambda code: Mode(code).label),
    "layer": (_("Decided by"), _LAYERS.get),
    "signers": (_("Needs"), lambda every: ", ".join(Signers(**each).phrase() for each in every)),
    "approved_by": (_("Approved by"), ", ".join),
    "rejected_by": (_("Rejected by"), ", ".join),
    "signed_by": (_("Signed by"), ", ".join),
    "rows_by_state": (_("Rows"), lambda counts: _counts(counts, _state)),
    "is_paused": (_("Paused"), _yes),
    "passages": (_("Passages"), number),
    "reads": (_("Reads"), number),
    "problems": (_("Problems"), number),
}


def title_of(span: Span) -> object:
    if "row" in span.details:
        return gettext("Row %d") % span.details["row"]
    return _WAITS[span.name] if span.kind == "wait" else span.details.get("skill", span.name)


def outline_of(span: Span) -> str:
    """What is worth knowing without unfolding the row."""
    details, parts = span.details, []
    if rows := details.get("rows"):
        parts.append(ngettext("%s row", "%s rows", rows) % number(rows))
    if details.get("attempt", 1) > 1:
        parts.append(gettext("attempt %d") % details["attempt"])
    if "review" in details:
        parts.append(str(ToolCall.Review(details["review"]).label))
    elif details.get("state", "succeeded") != "succeeded":
        parts.append(str(_state(details["state"])))
    elif span.failed:
        parts.append(gettext("Some failed") if rows else gettext("Failed"))
    elif tokens := (span.input_tokens or 0) + (span.output_tokens or 0):
        parts.append(gettext("%s tokens") % number(tokens))
    for signers in ("approved_by", "rejected_by", "signed_by"):
        parts += details.get(signers, ())
    return " · ".join(parts)


def facts_of(span: Span) -> list[tuple[object, object]]:
    values = vars(span) | span.details
    began = timezone.localtime(span.started_at).time().isoformat("milliseconds")
    return [
        (_("Began"), began),
        *((label, show(values[key])) for key, (label, show) in _FACTS.items() if values.get(key)),
    ]


def texts_of(span: Span) -> list[tuple[object, str]]:
    content = {
        key: translated(text) if key in ("reason", "explanation", "error") else text
        for key, text in span.content.items()
    }
    shown = [(label, content[key]) for key, label in _TEXTS.items() if key in content]
    if instructions := span.details.get("instructions"):
        return [*shown, (_("Instructions, as published"), instructions)]
    return [*shown]
