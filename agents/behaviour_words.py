"""An agent's settings for long work, in the words of the console."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.behaviour import Compaction, Memory

MASKED = {
    "card": gettext_lazy("Card numbers"),
    "bank_account": gettext_lazy("Bank account numbers"),
    "id_number": gettext_lazy("ID numbers"),
}
COLLECTING = {
    "after_each_run": gettext_lazy("After each answer"),
    "when_idle": gettext_lazy("When the conversation has gone quiet"),
    "when_asked": gettext_lazy("Only when the user says “remember”"),
}


def as_percent(share: Decimal) -> str:
    return format((share * 100).normalize(), "f")


def fields_as_lines(memory: Memory) -> str:
    return "\n".join(f"{field.name}: {field.description}" for field in memory.fields)


def _compaction(value: object) -> str:
    compaction = Compaction.model_validate(value)
    parts = {**dict(compaction), "percent": as_percent(compaction.window_share)}
    limits = _(
        "It starts at %(max_messages)d messages, %(percent)s%% of the model's window or "
        "%(max_bytes)d bytes, and keeps the last %(keep_messages)d messages."
    )
    return _switched(compaction, limits % parts)


def _memory(value: object) -> str:
    memory = Memory.model_validate(value)
    parts = {**dict(memory), "when": COLLECTING[memory.collect]}
    settings = _(
        "Collected: %(when)s. Quiet means %(idle_minutes)d minutes. "
        "Up to %(max_tokens)d tokens of the prompt."
    )
    return _switched(memory, f"{settings % parts}\n{fields_as_lines(memory)}")


def _switched(settings: Compaction | Memory, details: str) -> str:
    if settings.enabled:
        return _("On. %s") % details
    # Settings that are off are still part of a version, so a change to them must show.
    is_usual = settings == type(settings)(enabled=False)
    return _("Off.") if is_usual else _("Off. Once it is on: %s") % details


def _listed(names: Iterable[object]) -> str:
    return ", ".join(map(str, names)) or _("none")


IN_WORDS: dict[str, Callable[[Any], str]] = {
    "compaction": _compaction,
    "memory": _memory,
    "masking": lambda kinds: _listed(MASKED[kind] for kind in kinds),
    "middleware": _listed,
}
"""Each takes the value of a snapshot, or that of a draft's column."""
