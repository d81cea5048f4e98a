"""Business keys: what a write is about, such as one supplier's invoice, whoever sends it."""

import hashlib
import unicodedata
import uuid
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.db.models.signals import post_save
from django.dispatch import receiver

from agents.rules.conditions import loosely
from agents.rules.fields import MISSING, values_at
from config.core import exact_json
from config.core.prepared import Slot, Update
from mcp_servers.models import Tool
from sessions.models import ToolCall

State = ToolCall.State

MADE = (State.SENDING, State.SUCCEEDED)
"""One that is on its way may have happened by the time that anybody looks."""

_OTHER_DASHES = (
    "\N{MINUS SIGN}\N{HYPHEN BULLET}\N{MODIFIER LETTER MINUS SIGN}\N{HEAVY MINUS SIGN}"
    "\N{SWUNG DASH}"
)

_set_key = Update(lambda: ToolCall.objects.filter(pk=Slot("id", ToolCall, "id")), ["business_key"])


def key_part(arguments: Any, path: str) -> str:
    """Without case, spacing or kinds of dash. 1001 is "1001". Empty if it is not given."""
    value = next(iter(values_at(arguments, path)), None)
    if value is None or value is MISSING:
        return ""
    text = loosely(value if isinstance(value, str) else exact_json.canonical(value).decode())
    return "".join("-" if _is_dash(char) else char for char in text)


def _is_dash(char: str) -> bool:
    return unicodedata.category(char) == "Pd" or char in _OTHER_DASHES


def business_key(tool: str, paths: Sequence[str], arguments: Any) -> str:
    """Of the values alone, in their own order, so that it outlasts the renaming of an argument."""
    if not paths:
        return ""
    parts = sorted(filter(None, (key_part(arguments, path) for path in paths)))
    return hashlib.sha256(exact_json.encode([tool, parts])).hexdigest()


def repeats_among(calls: Sequence[ToolCall]) -> set[uuid.UUID]:
    """Those of these unsent calls whose write has been made already."""
    keys = {call.business_key for call in calls if call.business_key and not call.sent_at}
    if not keys:
        return set()
    made = keyed_calls().filter(business_key__in=keys, state__in=MADE)
    repeated = set(made.values_list("business_key", flat=True))
    return {call.pk for call in calls if call.business_key in repeated and not call.sent_at}


def states_of_duplicates(call: ToolCall) -> list[str]:
    if not (call.business_key and call.waits_for_person):
        return []
    others = keyed_calls().filter(business_key=call.business_key).exclude(pk=call.pk)
    standing = others.filter(state__in=[*ToolCall.OPEN_STATES, State.SUCCEEDED])
    return sorted(standing.values_list("state", flat=True).distinct())


def keyed_calls() -> QuerySet[ToolCall]:
    return ToolCall.objects.filter(is_write=True, rehearsal=False)


@receiver(post_save, sender=Tool)
def _key_earlier_calls(instance: Tool, created: bool, **_: Any) -> None:
    """A key also finds the writes that were made before it was named. None is forgotten."""
    if created or not instance.business_key:
        return
    keys = instance.history.values_list("business_key", flat=True)
    if all(paths == instance.business_key for paths in keys[:2]):
        return
    earlier = list(dict.fromkeys(tuple(paths) for paths in keys if paths))
    calls = keyed_calls().filter(tool=instance.key)
    for call_id, arguments, digest in list(calls.values_list("id", "arguments", "business_key")):
        paths = instance.business_key
        if not has_whole_key(arguments, paths):
            if digest:
                continue
            paths = next((old for old in earlier if has_whole_key(arguments, old)), paths)
        _set_key(id=call_id, business_key=business_key(instance.key, paths, arguments))


def has_whole_key(arguments: Any, paths: Sequence[str]) -> bool:
    return all(key_part(arguments, path) for path in paths)
