"""The calls of one turn as tables, and one action on many of them."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import pydantic
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core.errors import Invalid, NotFound, Refusal
from config.core.shapes import Frozen
from sessions.approvals import decisions
from sessions.approvals.cards import Card, Step, step_of
from sessions.approvals.readable import readable
from sessions.approvals.signatures import visible_approvals
from sessions.approvals.totals import is_amount
from sessions.models import ToolCall

MAX_SELECTED = 2000
MAX_COLUMNS = 6
"""With more arguments than this, each row lists its own."""


class Selection(Frozen):
    calls: Annotated[
        list[uuid.UUID],
        # One form field, since Django refuses a form with more than a thousand.
        pydantic.BeforeValidator(lambda text: list(dict.fromkeys(text.split()))),
        pydantic.Field(max_length=MAX_SELECTED),
    ]


class BulkAction(Selection):
    action: Literal["approve", "reject", "withdraw"]
    reason: decisions.Remark = ""


@dataclass(frozen=True, slots=True)
class Column:
    name: SafeString
    is_amount: bool


@dataclass(frozen=True, slots=True)
class Row:
    card: Card
    cells: list[tuple[Column, SafeString | None]]
    rule_number: int


@dataclass(frozen=True, slots=True)
class Table:
    tool: str
    description: str
    columns: list[Column]
    rows: list[Row]


@dataclass(frozen=True, slots=True)
class BulkResult:
    done: list[ToolCall]
    refused: list[tuple[Step | None, str]]
    """Each with why. None stands for an id that is not in the person's batch."""


def visible_batch(turn: str, viewer: Caller) -> list[ToolCall]:
    calls = list(visible_approvals(viewer).filter(turn=turn).order_by("position"))
    if not calls:
        raise NotFound(_("You have no approvals at this address."))
    return calls


def rules_of(cards: Sequence[Card]) -> list[Card]:
    """For each rule that fired, a card that shows it: one that still waits, if any does."""
    examples: dict[tuple[str, ...], Card] = {}
    for card in cards:
        known = examples.get(_rule(card))
        if not known or not known.step.call.waits_for_signatures:
            examples[_rule(card)] = card
    return list(examples.values())


def _rule(card: Card) -> tuple[str, ...]:
    return (card.step.call.reason, *card.needed)


def tables_of(cards: Sequence[Card]) -> list[Table]:
    """One for each tool, with a column for every argument that any of its calls has."""
    rule_numbers = {_rule(card): number for number, card in enumerate(rules_of(cards), 1)}
    by_tool = defaultdict(list)
    for card in cards:
        by_tool[card.step.call.tool].append(card)
    return [_table(its_cards, rule_numbers) for its_cards in by_tool.values()]


def _table(cards: list[Card], rule_numbers: dict[tuple[str, ...], int]) -> Table:
    names = dict.fromkeys(name for card in cards for name in card.step.call.arguments)
    columns = {name: Column(readable(name), is_amount(name)) for name in names}
    if len(columns) > MAX_COLUMNS:
        columns = {}
    rows = []
    for card in cards:
        given = card.step.call.arguments
        cells = [(c, readable(given[n]) if n in given else None) for n, c in columns.items()]
        rows.append(Row(card, cells, rule_numbers[_rule(card)]))
    return Table(cards[0].step.call.tool, cards[0].tool_description, list(columns.values()), rows)


def act_on_batch(turn: str, given: BulkAction, *, actor: Caller) -> BulkResult:
    """Each call is decided and recorded on its own, so one refusal holds up no other."""
    batch = {call.pk: call for call in visible_batch(turn, actor)}
    if given.action == "reject" and not given.reason:
        raise Invalid(_("Say why you reject them."), field="reason")
    result = BulkResult([], [])
    for call_id in given.calls:
        if call_id not in batch:
            result.refused.append((None, _("This batch has no call %s for you.") % call_id))
            continue
        try:
            if given.action == "withdraw":
                decisions.withdraw_call(call_id, actor=actor)
            else:
                approve = given.action == "approve"
                decisions.decide_call(call_id, approve=approve, reason=given.reason, actor=actor)
        except Refusal as refusal:
            result.refused.append((step_of(batch[call_id]), refusal.message))
        else:
            result.done.append(batch[call_id])
    return result
