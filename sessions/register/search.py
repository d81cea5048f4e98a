"""Finding writes by any reference that a row holds."""

import json
import re
import uuid
from collections.abc import Iterable
from datetime import date, datetime, time

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Replace
from django.utils import timezone

from agents.models import Agent
from agents.rules.sign_off import Mode
from config.accounts.models import User
from config.core import exact_json
from sessions.models import ApproverGroup, Run, Signature, ToolCall
from sessions.register.rows import all_writes

_CLEARED = Q(sent_at__isnull=False) | Q(state=ToolCall.State.APPROVED)
SIGN_OFFS = {
    "automatic": _CLEARED & Q(mode=Mode.NONE),
    "approved": _CLEARED & Q(mode=Mode.BEFORE),
    "reviewed": _CLEARED & Q(mode=Mode.AFTER),
}
_START_OF_AN_ID = re.compile(r"[0-9a-f]{8,32}", re.IGNORECASE)


def find_writes(
    *,
    q: str = "",
    agent: str = "",
    tool: str = "",
    state: str = "",
    sign_off: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[ToolCall]:
    """`q` is one literal phrase. Both days are included, in the current time zone."""
    filters = {
        "agent__slug": agent,
        "tool": tool,
        "state": state,
        "created_at__gte": since and timezone.make_aware(datetime.combine(since, time.min)),
        "created_at__lte": until and timezone.make_aware(datetime.combine(until, time.max)),
    }
    writes = all_writes().filter(**{name: value for name, value in filters.items() if value})
    if sign_off:
        writes = writes.filter(SIGN_OFFS[sign_off])
    return writes.filter(_mentions(q) | _has_id(q)) if q else writes


def _mentions(phrase: str) -> Q:
    as_text = _spellings(phrase)
    as_json = as_text | {_inside_json(spelling) for spelling in as_text}
    people = User.objects.filter(username__icontains=phrase)
    signatures = Signature.objects.filter(
        Q(user__in=people) | Q(reason__icontains=phrase) | Q(groups__icontains=_inside_json(phrase))
    )
    return (
        _holds_any("arguments", as_json)
        | _holds_any("result", as_text)
        | Q(explanation__icontains=phrase)
        | Q(reason__icontains=phrase)
        | Q(tool__icontains=phrase)
        | Q(requester__in=people)
        | Q(recorded_by__in=people)
        | Q(agent__in=Agent.objects.filter(Q(slug__icontains=phrase) | Q(name__icontains=phrase)))
        | Q(pk__in=signatures.values("call"))
        | Q(pk__in=ApproverGroup.objects.filter(name__icontains=phrase).values("call"))
    )


def _spellings(phrase: str) -> set[str]:
    """Tools often answer in JSON, with quotes escaped and Chinese as \\u escapes."""
    spellings = {phrase, _inside_json(phrase), json.dumps(phrase)[1:-1]}
    digits = phrase.replace("-", "")
    if len(digits) == 32 and _START_OF_AN_ID.fullmatch(digits):
        spellings |= {digits, str(uuid.UUID(digits))}
    return spellings


def _inside_json(text: str) -> str:
    return exact_json.dumps(text)[1:-1]


def _holds_any(column: str, spellings: Iterable[str]) -> Q:
    return Q(*((f"{column}__icontains", text) for text in sorted(spellings)), _connector=Q.OR)


def _has_id(phrase: str) -> Q:
    bare = phrase.replace("-", "")
    keyed_runs = Run.objects.exclude(idempotency_key="").alias(
        bare_key=Replace("idempotency_key", Value("-"))
    )
    found = _within(keyed_runs.filter(bare_key__iexact=bare))
    if _START_OF_AN_ID.fullmatch(bare):
        ids = uuid.UUID(bare.ljust(32, "0")), uuid.UUID(bare.ljust(32, "f"))
        found |= Q(id__range=ids) | _within(Run.objects.filter(id__range=ids))
    return found


def _within(runs: QuerySet[Run]) -> Q:
    """Their sub-agents' writes too."""
    return Q(run__in=runs) | Q(run__in=Run.objects.filter(root__in=runs))
