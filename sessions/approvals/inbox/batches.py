"""The calls of one turn that a person may see, and one action on many of them."""

import uuid
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import pydantic
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core.errors import Invalid, NotFound
from config.core.shapes import Frozen
from sessions.approvals.decisions import decide_calls
from sessions.approvals.equal_writes import is_duplicate
from sessions.approvals.inbox.lists import Tab, calls_in
from sessions.approvals.inputs import Remark
from sessions.approvals.layouts import layout_of, title_of
from sessions.approvals.steps import Step, step_of
from sessions.approvals.summaries import Summary, has_changed_facts, summary_of
from sessions.approvals.visibility import visible_approvals
from sessions.approvals.withdrawing import withdraw_calls
from sessions.batches.deciding import withdraw_batch
from sessions.batches.rows import MAX_ROWS
from sessions.models import Batch, Run, ToolCall

State = ToolCall.State

MAX_REFUSALS_LISTED = 20

_IS_LISTED = Q(asked_at__isnull=False) | Q(batch__isnull=False)
_IS_UNDECIDED = Q(expires_at__isnull=False) | Q(state=State.APPROVED)


class Selection(Frozen):
    calls: Annotated[
        list[uuid.UUID],
        # One form field, since Django refuses a form with more than a thousand.
        pydantic.BeforeValidator(lambda text: list(dict.fromkeys(text.split()))),
        pydantic.Field(max_length=MAX_ROWS),
    ]


class BulkAction(Selection):
    action: Literal["approve", "reject", "withdraw"]
    reason: Remark = ""


class Intention(BulkAction):
    """What a person asks to confirm. Acting takes only ids, never "all"."""

    scope: Literal["ticked", "all", "rest"] = "ticked"
    """The rest, of a batch of rows, can only be withdrawn."""


@dataclass(frozen=True)
class SeenBatch:
    """A turn's approvals and rows, as far as the viewer may see them."""

    run_id: uuid.UUID
    turn: str
    viewer: Caller
    is_own: bool

    @property
    def every_call(self) -> QuerySet[ToolCall]:
        return ToolCall.objects.filter(_IS_LISTED, run=self.run_id, turn=self.turn)

    @property
    def approvals(self) -> QuerySet[ToolCall]:
        return visible_approvals(self.viewer).filter(run=self.run_id, turn=self.turn)

    @property
    def calls(self) -> QuerySet[ToolCall]:
        return self.every_call if self.is_own else self.approvals

    @cached_property
    def summary(self) -> Summary:
        return summary_of(self.calls, self.run_id, self.turn)

    @cached_property
    def title(self) -> str:
        """From the agent's page, if all the calls are of one tool."""
        if len(self.summary.tools) != 1:
            return ""
        run = Run.objects.select_related("version").get(pk=self.run_id)
        return title_of(layout_of(run, self.summary.tools[0]))

    @cached_property
    def queries(self) -> list[Batch]:
        """What its rows came from."""
        started = Batch.objects.filter(pk__in=self.calls.values("batch")).select_related("call")
        return list(started.order_by("call__position"))

    @property
    def paused(self) -> list[Batch]:
        return [batch for batch in self.queries if batch.pause_reason]

    @property
    def is_sending(self) -> bool:
        return bool(self.summary.to_send) and not self.paused

    @cached_property
    def is_duplicate(self) -> Q:
        return is_duplicate(self.every_call)

    @cached_property
    def has_changed_facts(self) -> Q:
        return has_changed_facts(self.every_call)

    @property
    def to_decide(self) -> QuerySet[ToolCall]:
        return calls_in(Tab.WAITING, self.viewer).filter(run=self.run_id, turn=self.turn)

    @property
    def is_held_back(self) -> Q:
        """Such a call is approved only on its own card."""
        return self.is_duplicate | self.has_changed_facts

    @property
    def to_withdraw(self) -> QuerySet[ToolCall]:
        return self.approvals.filter(_IS_UNDECIDED, requester=self.viewer.id)

    @property
    def rest(self) -> QuerySet[ToolCall]:
        """The viewer's own rows that have not left, with those that needed nobody."""
        return self.calls.filter(_IS_UNDECIDED, requester=self.viewer.id, batch__isnull=False)

    def ticked(self, given: Selection) -> QuerySet[ToolCall]:
        return self.calls.filter(_IS_UNDECIDED, pk__in=given.calls)


def seen_batch(turn: str, viewer: Caller) -> SeenBatch:
    asked = visible_approvals(viewer).filter(turn=turn).values_list("run", "requester")
    own = Batch.objects.filter(call__turn=turn, call__requester=viewer.id)
    for run_id, requester in asked[:1] or own.values_list("call__run", "call__requester")[:1]:
        return SeenBatch(run_id, turn, viewer, is_own=requester == viewer.id)
    raise NotFound(_("You have no approvals at this address."))


@dataclass(frozen=True, slots=True)
class Proposal:
    """What a confirmation covers, and what it does not."""

    calls: list[ToolCall]
    duplicates_held: int = 0
    changed_held: int = 0


def calls_to_confirm(batch: SeenBatch, given: Intention) -> Proposal:
    calls = batch.to_withdraw if given.action == "withdraw" else batch.to_decide
    if given.scope == "rest":
        if given.action != "withdraw":
            raise Invalid(_("The rest can only be withdrawn."), field="action")
        calls = batch.rest
    elif given.scope == "ticked":
        if not given.calls:
            raise Invalid(_("Tick at least one call."), field="calls")
        calls = calls.filter(pk__in=given.calls)
    calls = calls.order_by("position")
    if not calls.exists():
        raise Invalid(_("None of these calls is waiting for you any more."), field="calls")
    if given.action != "approve":
        return Proposal(list(calls))
    return Proposal(
        list(calls.exclude(batch.is_held_back)),
        duplicates_held=calls.filter(batch.is_duplicate).count(),
        changed_held=calls.filter(batch.has_changed_facts).exclude(batch.is_duplicate).count(),
    )


@dataclass(frozen=True, slots=True)
class BulkResult:
    done: list[ToolCall]
    refused_count: int
    refused: list[tuple[Step | None, str]]
    """The first few, each with why. None stands for an id that is not in the person's batch."""


def act_on_batch(batch: SeenBatch, given: BulkAction) -> BulkResult:
    """Each call is decided and recorded on its own, so one refusal holds up no other."""
    if given.action == "reject" and not given.reason:
        raise Invalid(_("Say why you reject them."), field="reason")
    calls = {call.pk: call for call in batch.calls.filter(pk__in=given.calls)}
    if given.action == "withdraw":
        refusals = withdraw_calls(batch.run_id, list(calls), actor=batch.viewer)
    else:
        approve = given.action == "approve"
        refusals = decide_calls(
            batch.run_id, list(calls), approve=approve, reason=given.reason, actor=batch.viewer
        )
    refused = [call_id for call_id in given.calls if call_id in refusals or call_id not in calls]
    return BulkResult(
        done=[call for call in calls.values() if call.pk not in refusals],
        refused_count=len(refused),
        refused=[
            (step_of(calls[call_id]), refusals[call_id].message)
            if call_id in calls
            else (None, _("This batch has no call %s for you.") % call_id)
            for call_id in refused[:MAX_REFUSALS_LISTED]
        ],
    )


def withdraw_rest(batch: SeenBatch) -> BulkResult:
    unsent = list(batch.rest.values_list("pk", flat=True))
    for started in batch.queries:
        withdraw_batch(started.pk, actor=batch.viewer)
    return BulkResult(list(batch.calls.filter(pk__in=unsent, state=State.WITHDRAWN)), 0, [])
