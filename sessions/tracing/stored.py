"""Reading all that is stored about some runs, in the same few queries however many they are."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Min, Q

from sessions.models import Batch, Block, Run, Signature, ToolCall, TraceStep

ROWS_SHOWN = 100


@dataclass(frozen=True, slots=True)
class StoredBatch:
    tool: str
    is_paused: bool
    rows_by_state: dict[str, int]
    first_rows: list[ToolCall]
    asked_at: datetime | None
    last_signed_at: datetime | None
    signers: list[str]
    is_waiting: bool


class Stored:
    def __init__(self, root_ids: Sequence[uuid.UUID], *, rows_shown: int = ROWS_SHOWN) -> None:
        tree = Run.objects.filter(Q(pk__in=root_ids) | Q(root__in=root_ids))
        related = tree.select_related("session__agent", "version", "user")
        self.runs = {run.pk: run for run in related.defer("version__content")}
        self.child_of_call = {run.message_id: run for run in self.runs.values() if run.parent_id}
        ids = list(self.runs)

        self.calls: dict[uuid.UUID, list[ToolCall]] = defaultdict(list)
        calls = ToolCall.objects.filter(run__in=ids, batch=None).order_by("created_at", "position")
        for call in calls:
            self.calls[call.run_id].append(call)
        self.batches = {
            batch.pk: _read_batch(batch, rows_shown)
            for batch in Batch.objects.filter(call__run__in=ids)
        }
        rows = [row.pk for batch in self.batches.values() for row in batch.first_rows]
        self.signatures: dict[uuid.UUID, list[Signature]] = defaultdict(list)
        signed = Signature.objects.select_related("user")
        for signature in (
            *signed.filter(call__run__in=ids, call__batch=None),
            *signed.filter(call__in=rows),
        ):
            self.signatures[signature.call_id].append(signature)
        self._read_steps(ids, rows)
        self._read_blocks(ids)

    def _read_steps(self, ids: list[uuid.UUID], rows: Iterable[uuid.UUID]) -> None:
        self.model_steps: dict[uuid.UUID, list[TraceStep]] = defaultdict(list)
        self.requests: dict[uuid.UUID | None, list[TraceStep]] = defaultdict(list)
        steps = TraceStep.objects.filter(run__in=ids).order_by("pk")
        if self.batches:
            unshown = ToolCall.objects.filter(batch__in=list(self.batches)).exclude(pk__in=rows)
            steps = steps.exclude(call__in=unshown.values("pk"))
        for step in steps:
            if step.kind == TraceStep.Kind.TOOL:
                self.requests[step.call].append(step)
            else:
                self.model_steps[step.run_id].append(step)

    def _read_blocks(self, ids: list[uuid.UUID]) -> None:
        self.blocks: dict[tuple[uuid.UUID, str], list[Block]] = defaultdict(list)
        self.by_message: dict[tuple[uuid.UUID, str], Block] = {}
        for block in Block.objects.filter(run__in=ids).order_by("pk"):
            self.blocks[block.run_id, block.kind].append(block)
            self.by_message[block.run_id, block.message_id] = block


def _read_batch(batch: Batch, rows_shown: int) -> StoredBatch:
    rows = batch.rows.order_by()
    states = rows.values_list("state").annotate(count=Count("pk")).order_by("state")
    waiting = Count("pk", filter=ToolCall.WAITS_FOR_SIGNATURES)
    asked = rows.aggregate(first=Min("asked_at"), waiting=waiting)
    signatures = Signature.objects.filter(call__batch=batch).order_by()
    signed = dict(signatures.values_list("user__username").annotate(last=Max("signed_at")))
    return StoredBatch(
        tool=batch.tool,
        is_paused=bool(batch.pause_reason),
        rows_by_state=dict(states),
        first_rows=list(rows.order_by("position")[:rows_shown]),
        asked_at=asked["first"],
        last_signed_at=max(signed.values(), default=None),
        signers=sorted(signed),
        is_waiting=bool(asked["waiting"]),
    )
