"""Regenerating or editing takes turns back, but not their writes. None of those is sent again."""

import uuid
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from agents.gate import Decision, combine
from agents.rules.sign_off import Demand, Mode
from sessions.engine.active import ActiveRun
from sessions.models import Run, ToolCall


def writes_sent_by(runs: QuerySet[Run]) -> QuerySet[ToolCall]:
    """All that left, whatever became of them, with sub-agents' and the rows of batches."""
    ids = runs.values("pk")
    tree = Run.objects.filter(pk__in=ids).values("pk")
    below = Run.objects.filter(root__in=ids).values("pk")
    calls = ToolCall.objects.filter(run__in=tree.union(below), is_write=True, sent_at__isnull=False)
    return calls.exclude(ToolCall.NEVER_LEFT)


class ReplacedWrites:
    """For the calls that a run proposes in one step. It makes a query only if one is a write."""

    def __init__(self, run: ActiveRun) -> None:
        self._root_id = run.root_id or run.id

    def tighten(self, decision: Decision, call: ToolCall, *, is_write: bool) -> Decision:
        if not is_write or decision.mode == Mode.DENY:
            return decision
        return combine([decision, *self._demands(call)])

    def _demands(self, call: ToolCall) -> Iterator[Decision]:
        made, replacements = self._sent
        standing_in = made.get(call.fingerprint, set()) | made.get(call.business_key, set())
        if self._root_id in standing_in:
            why = _(
                "This write was already sent, before the turn was regenerated or edited. "
                "To make it a second time, ask in a new message."
            )
            yield Decision(Demand(Mode.DENY), 1, why)
        elif self._root_id in replacements:
            # A model that words the same payment differently must not get it past everyone.
            why = _("This turn replaces one that had already sent a write, which is not undone.")
            yield Decision(Demand(Mode.BEFORE), 2, why)
        elif standing_in:
            why = _("An equal write was sent in a turn of this conversation that was replaced.")
            yield Decision(Demand(Mode.BEFORE), 2, why)

    @cached_property
    def _sent(self) -> tuple[dict[str, set[uuid.UUID]], set[uuid.UUID]]:
        """The runs in the place of each write's run, by its fingerprint and key; and all such."""
        session = Run.objects.filter(pk=self._root_id).values("session")
        replaced = Run.objects.filter(~Q(replaced_by=None), session=Subquery(session))
        rows: Any = writes_sent_by(replaced).values_list(
            Coalesce("run__root__replaced_by", "run__replaced_by"),
            *("state", "fingerprint", "business_key"),
        )
        made: dict[str, set[uuid.UUID]] = {}
        for replacement, state, *digests in rows:
            if state != ToolCall.State.FAILED:
                for digest in filter(None, digests):
                    made.setdefault(digest, set()).add(replacement)
        return made, {row[0] for row in rows}
