"""One page of a batch's calls as tables, and the rules that they fell under."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from django.db.models import Min, Q, QuerySet
from django.utils.safestring import SafeString

from agents.rules.field_names import is_amount
from config.core import exact_json
from sessions.approvals.cards import Card
from sessions.approvals.layouts import headings
from sessions.approvals.readable import readable
from sessions.models import ToolCall

MAX_COLUMNS = 6
"""With more arguments than this, each row lists its own."""
MAX_RULES = 8
"""Beyond these, a row spells out its own."""

_SENTENCE_END = re.compile(r"(?<=[.。]) (?![a-z0-9])")

RuleKey = tuple[str, bytes]


@dataclass(frozen=True, slots=True)
class Rule:
    number: int
    key: RuleKey
    text: str
    example_position: int
    """Of a call that shows it: one that still waits, if any does."""


@dataclass(frozen=True, slots=True)
class Column:
    name: SafeString
    is_amount: bool


@dataclass(frozen=True, slots=True)
class Row:
    card: Card
    cells: list[tuple[Column, SafeString | None]]
    rule_number: int | None = None
    rule_remark: str = ""
    """What its own reason adds to the rule's."""


@dataclass(frozen=True, slots=True)
class Table:
    id: str
    title: str
    tool: str
    description: str
    is_from_query: bool
    has_facts: bool
    columns: list[Column]
    rows: list[Row]


def rules_of(calls: QuerySet[ToolCall]) -> list[Rule]:
    """A reason is its rule's sentences, and then any cautions about that one call."""
    waiting = Min("position", filter=Q(expires_at__isnull=False))
    reasons = calls.exclude(asked_at=None).values("reason", "signers")
    alike = defaultdict(list)
    for row in reasons.annotate(first=Min("position"), waiting=waiting).order_by("first"):
        alike[_rule_key(row["reason"], row["signers"])].append(row)
    rules = []
    for number, (key, rows) in enumerate(list(alike.items())[:MAX_RULES], 1):
        sentences = zip(*(_SENTENCE_END.split(row["reason"]) for row in rows), strict=False)
        shared = [same[0] for same in takewhile(lambda same: len(set(same)) == 1, sentences)]
        shown = next((r["waiting"] for r in rows if r["waiting"] is not None), rows[0]["first"])
        rules.append(Rule(number, key, " ".join(shared), shown))
    return rules


def _rule_key(reason: str, signers: object) -> RuleKey:
    return _SENTENCE_END.split(reason)[0], exact_json.encode(signers)


def tables_of(cards: Sequence[Card], rules: Sequence[Rule]) -> list[Table]:
    """One for each query or tool, with a column for every argument that any of its calls has."""
    by_key = {rule.key: rule for rule in rules}
    groups = defaultdict(list)
    for card in cards:
        groups[card.step.call.batch_id or card.step.call.tool].append(card)
    return [_table(str(key), its_cards, by_key) for key, its_cards in groups.items()]


def _table(key: str, cards: list[Card], rules: dict[RuleKey, Rule]) -> Table:
    names = dict.fromkeys(name for card in cards for name in card.step.call.arguments)
    named = headings(names, cards[0].step.layout)
    columns = {name: Column(heading, is_amount(name)) for name, heading in named.items()}
    if len(columns) > MAX_COLUMNS:
        columns = {}
    rows = []
    for card in cards:
        given = card.step.call.arguments
        cells = [(c, readable(given[n]) if n in given else None) for n, c in columns.items()]
        reason = card.step.call.reason
        if rule := rules.get(_rule_key(reason, card.step.call.signers)):
            rows.append(Row(card, cells, rule.number, reason.removeprefix(rule.text).strip()))
        else:
            rows.append(Row(card, cells))
    return Table(
        id=key,
        title=cards[0].step.title,
        tool=cards[0].step.call.tool,
        description=cards[0].tool_description,
        is_from_query=bool(cards[0].step.call.batch_id),
        has_facts=any(card.step.call.facts for card in cards),
        columns=list(columns.values()),
        rows=rows,
    )
