"""Emptying a person's calls. Their digests stay, so that none can be sent a second time."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q

from agents.models import AgentVersion
from agents.rules.fields import EACH, as_number, steps_of
from config.accounts.models import User
from config.core.chunks import in_chunks
from config.core.models import AuditEntry
from sessions.models import Batch, BatchNotice, Block, RejectionCase, Run, Signature, ToolCall
from sessions.privacy.audit_entries import FIRST_LAYER_OF_RULES, AuditEraser
from sessions.privacy.names import ERASED, Names

Steps = tuple[str, ...]

_EMPTIED = ["arguments", "result", "output", "explanation", "reason", "facts", "batch_figures"]


def empty_calls(person: User, eraser: AuditEraser) -> None:
    capped = _capped_fields()
    ids = list(ToolCall.objects.filter(requester=person).values_list("pk", flat=True))
    for some in in_chunks(ids):
        _empty(some, capped, eraser)
    BatchNotice.objects.filter(run__user=person).delete()
    _empty_cases(person)


@transaction.atomic
def _empty(ids: Sequence[Any], capped: dict[str, set[Steps]], eraser: AuditEraser) -> None:
    batches = Batch.objects.filter(pk__in=ids)
    tools_of_batches = dict(batches.values_list("pk", "tool"))
    calls = list(ToolCall.objects.filter(pk__in=ids))
    for call in calls:
        if tool := tools_of_batches.get(call.pk):
            call.arguments = {"sql": ERASED, "tool": tool, "arguments": {}}
        else:
            call.arguments = _amounts_only(call.arguments, capped[call.tool]) or {}
        # A failed write with no result counts as one that never left.
        call.result = call.result and ERASED
        call.explanation = call.explanation and ERASED
        call.output = call.facts = call.batch_figures = None
        if call.layer < FIRST_LAYER_OF_RULES:
            call.reason = call.reason and ERASED
    ToolCall.objects.bulk_update(calls, _EMPTIED, batch_size=50)
    batches.update(notes=[], pause_reason="")
    Signature.objects.filter(call__in=ids).exclude(reason="").update(reason=ERASED)
    eraser.drop_content_of_calls(ToolCall, ids)
    eraser.drop_content_of_calls(Batch, tools_of_batches)


def _capped_fields() -> defaultdict[str, set[Steps]]:
    """By tool, under any version: a rollback can bring a cap back."""
    capped = defaultdict(set)
    for version in AgentVersion.objects.iterator(chunk_size=20):
        for cap in version.snapshot.caps:
            if cap.field:
                capped[cap.tool].add(steps_of(cap.field))
    return capped


def _amounts_only(value: Any, paths: Collection[Steps]) -> Any:
    """The numbers that caps add up stay, or an erasure would make room under them."""

    def below(step: str) -> list[Steps]:
        return [path[1:] for path in paths if path[:1] == (step,)]

    if isinstance(value, dict):
        return {key: _amounts_only(each, below(key)) for key, each in value.items() if below(key)}
    if isinstance(value, list):
        return [_amounts_only(each, below(EACH)) for each in value if below(EACH)]
    return value if () in paths and as_number(value) is not None else None


@transaction.atomic
def _empty_cases(person: User) -> None:
    """A case stays open under its digest, so its subject still needs a person."""
    cases = RejectionCase.objects.filter(call__requester=person)
    cases.update(key=ERASED, reason=ERASED)
    theirs = {str(pk) for pk in cases.values_list("pk", flat=True)}
    recalling = ToolCall.objects.filter(earlier_cases__isnull=False)
    for pk, requester, notes in list(recalling.values_list("pk", "requester", "earlier_cases")):
        blank = {"key": ERASED, "reason": ERASED}
        emptied = [
            note | blank if requester == person.pk or note["id"] in theirs else note
            for note in notes or ()
        ]
        if emptied != notes:
            ToolCall.objects.filter(pk=pk).update(earlier_cases=emptied)


def rename_in_runs_of_others(person: User, names: Names) -> None:
    """Such as “Rejected by …”, and what the agent then said of it. Arguments stay as they are."""
    acted_on = AuditEntry.objects.filter(
        actor=person.username, subject_type=ToolCall._meta.label_lower
    )
    ids = list(acted_on.order_by().values_list("subject_id", flat=True).distinct())
    for some in in_chunks(ids):
        calls = ToolCall.objects.filter(pk__in=some)
        runs = Run.objects.filter(
            Q(pk__in=calls.values("run")) | Q(pk__in=calls.values("run__root"))
        )
        beside = ToolCall.objects.filter(run__in=runs)
        names.replace_in(beside, "explanation")
        names.replace_in(beside.filter(layer=0), "result")  # The summary of a batch or sub-agent.
        blocks = Block.objects.filter(session__in=runs.values("session"))
        names.replace_in(blocks.exclude(kind=Block.Kind.USER), "text")
