"""Answering, within a protocol, what one's own run waits for."""

import uuid
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pydantic
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.errors import Conflict, Invalid
from sessions.approvals.decisions import decide_call
from sessions.approvals.inputs import OutcomeInput, Remark
from sessions.approvals.signatures import may_sign
from sessions.approvals.unknown_outcomes import record_outcome
from sessions.approvals.withdrawing import withdraw_call
from sessions.batches.deciding import decide_batch, withdraw_batch
from sessions.batches.rows import FOR_EACH_ROW
from sessions.models import Run, ToolCall


class Approval(pydantic.BaseModel):
    # Extra keys are refused: a client that sends edited arguments must not see the old ones paid.
    model_config = pydantic.ConfigDict(extra="forbid")

    approved: pydantic.StrictBool
    reason: Remark | None = None
    factsSeen: str = ""


Answer = Approval | OutcomeInput


def answerable_calls(
    runs: QuerySet[Run], ids: Collection[uuid.UUID], caller: Caller
) -> dict[uuid.UUID, ToolCall]:
    """Those that these runs, or their sub-agents, have put to a person."""
    return ToolCall.objects.filter(
        Q(asked_at__isnull=False) | Q(started_batch__isnull=False),
        Q(run__in=runs) | Q(run__root__in=runs),
        requester=caller.id,
    ).in_bulk(ids)


def read_answer(payload: dict[str, Any], path: str) -> Answer:
    if "happened" in payload:
        return validate(OutcomeInput, payload, within=path)
    return validate(Approval, payload, within=path)


def take_back(call: ToolCall, by: Caller) -> None:
    if call.tool == FOR_EACH_ROW:
        withdraw_batch(call.pk, actor=by)
    else:
        with suppress(Conflict):  # Clients cancel interrupts that have expired or been decided.
            withdraw_call(call.pk, actor=by)


def apply_answer(call: ToolCall, answer: Answer, by: Caller, *, field: str) -> None:
    if call.tool == FOR_EACH_ROW:
        _apply_to_batch(call, answer, by, field)
    elif isinstance(answer, OutcomeInput):
        record_outcome(call.pk, happened=answer.happened, note=answer.note, actor=by)
    elif may_sign(call, by):
        reason = answer.reason or ("" if answer.approved else _("I do not want this."))
        decide_call(
            call.pk, approve=answer.approved, reason=reason, actor=by, facts_seen=answer.factsSeen
        )
    elif call.waits_for_signatures:
        if answer.approved:
            decide_call(call.pk, approve=True, actor=by)  # Refuses, and says who must sign.
        else:
            withdraw_call(call.pk, actor=by)


def _apply_to_batch(call: ToolCall, answer: Answer, by: Caller, field: str) -> None:
    if isinstance(answer, OutcomeInput):
        raise Invalid(_("Record the outcome of a row under that row's id."), field=field)
    if answer.approved:
        decide_batch(call.pk, None, approve=True, reason=answer.reason or "", actor=by)
    else:
        withdraw_batch(call.pk, actor=by)
