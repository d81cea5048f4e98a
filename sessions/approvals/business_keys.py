"""Business keys: what a write is about, such as one supplier's invoice, whoever sends it."""

import hashlib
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

_set_key = Update(lambda: ToolCall.objects.filter(pk=Slot("id", ToolCall, "id")), ["business_key"])


def key_part(arguments: Any, path: str) -> str:
    """Without letter case and spacing. 1001 and "1001" are the same. Empty if it is not given."""
    value = next(iter(values_at(arguments, path)), None)
    if value is None or value is MISSING:
        return ""
    return loosely(value if isinstance(value, str) else exact_json.canonical(value).decode())


def business_key(tool: str, paths: Sequence[str], arguments: Any) -> str:
    if not paths:
        return ""
    parts = [key_part(arguments, path) for path in sorted(paths)]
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
    """A key also finds the writes that were made before it was named."""
    if created:
        return
    latest = instance.history.values_list("business_key", flat=True)[:2]
    if all(paths == instance.business_key for paths in latest):
        return
    calls = ToolCall.objects.filter(tool=instance.key, is_write=True, rehearsal=False)
    for call_id, arguments in list(calls.values_list("id", "arguments")):
        key = business_key(instance.key, instance.business_key, arguments)
        _set_key(id=call_id, business_key=key)
