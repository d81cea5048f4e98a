"""One page of a batch's calls as tables, and the rules that they fell under."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Min, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.safestring import SafeString

from config.core import exact_json
from sessions.approvals.cards import Card
from sessions.approvals.readable import readable
from sessions.approvals.totals import is_amount
from sessions.models import ToolCall

MAX_COLUMNS = 6
"""With more arguments than this, each row lists its own."""
MAX_RULES = 8
"""Beyond these, a row spells out its own."""


@dataclass(frozen=True, slots=True)
class Column:
    name: SafeString
    is_amount: bool


@dataclass(frozen=True, slots=True)
class Row:
    card: Card
    cells: list[tuple[Column, SafeString | None]]
    rule_number: int | None


@dataclass(frozen=True, slots=True)
class Table:
    id: str
    tool: str
    description: str
    is_from_query: bool
    has_facts: bool
    columns: list[Column]
    rows: list[Row]


def rule_examples(calls: QuerySet[ToolCall]) -> list[ToolCall]:
    """For each rule that fired, a call that shows it: one that still waits, if any does."""
    waiting = Min("position", filter=Q(expires_at__isnull=False))
    rules = calls.exclude(asked_at=None).values("reason", "signers")
    rules = rules.annotate(first=Min("position"), example=Coalesce(waiting, Min("position")))
    positions = [rule["example"] for rule in rules.order_by("first")[:MAX_RULES]]
    examples = calls.filter(position__in=positions)
    return sorted(examples, key=lambda call: positions.index(call.position))


def _rule(card: Card) -> tuple[str, bytes]:
    return card.step.call.reason, exact_json.encode(card.step.call.signers)


def tables_of(cards: Sequence[Card], rules: Sequence[Card]) -> list[Table]:
    """One for each query or tool, with a column for every argument that any of its calls has."""
    rule_numbers = {_rule(card): number for number, card in enumerate(rules, 1)}
    groups = defaultdict(list)
    for card in cards:
        groups[card.step.call.batch_id or card.step.call.tool].append(card)
    return [_table(str(key), its_cards, rule_numbers) for key, its_cards in groups.items()]


def _table(key: str, cards: list[Card], rule_numbers: dict[tuple[str, bytes], int]) -> Table:
    names = dict.fromkeys(name for card in cards for name in card.step.call.arguments)
    columns = {name: Column(readable(name), is_amount(name)) for name in names}
    if len(columns) > MAX_COLUMNS:
        columns = {}
    rows = []
    for card in cards:
        given = card.step.call.arguments
        cells = [(c, readable(given[n]) if n in given else None) for n, c in columns.items()]
        rows.append(Row(card, cells, rule_numbers.get(_rule(card))))
    return Table(
        id=key,
        tool=cards[0].step.call.tool,
        description=cards[0].tool_description,
        is_from_query=bool(cards[0].step.call.batch_id),
        has_facts=any(card.step.call.facts for card in cards),
        columns=list(columns.values()),
        rows=rows,
    )
