"""Takes total rows out of a table, so that a sum does not count its figures twice."""

import re
from collections import defaultdict
from decimal import Decimal

from django.utils.translation import gettext as _

from agents.knowledge.reading.sheets import Row
from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.cells import figure_columns, is_label, listed, quoted_row
from agents.knowledge.tables.layout import Block

_WORD = (
    r"(?:(?:grand|sub|page|sous)[- ]?)?total(?:s|e|es)?|totaal|sum|suma|summa"
    r"|(?:zwischen|gesamt|end)?summe|gesamt(?:betrag)?|итого"
)
_CHINESE = r"(?:本[页月期年])?[合总總小共累][计計]|总额|汇总"
_BALANCE = (
    r"(?:opening|closing|beginning|ending) balance|(?:balance )?(?:brought|carried) forward"
    r"|übertrag|(?:anfangs|end)saldo|期[初末]余额"
)
_ONLY_TOTAL = re.compile(rf"\W*(?:{_WORD}|{_CHINESE})(?: (?:amount|due))?\W*(?:\(.*\))?\W*")
_ONLY_BALANCE = re.compile(rf"\W*(?:{_BALANCE})\W*")
_NAMES_TOTAL = re.compile(rf"^\W*(?:(?:{_WORD})\b|{_CHINESE})|(?:\b(?:{_WORD})|{_CHINESE})\W*$")
_HINT = re.compile(r"tota|sum|gesamt|итого|计|計|总|balance|forward|übertrag|saldo|余额")
"""Quick to search for, and in every label above."""
_SAMPLE_ROWS = 200


def set_totals_aside(block: Block) -> None:
    sample = list(block.rows.values())[:_SAMPLE_ROWS]
    figures = figure_columns(sample)
    amounts = [each for each in figures if any(read_amount(row[each]) for row in sample)]
    if not amounts:
        return
    usual = [
        column
        for column, cells in enumerate(zip(*sample, strict=True))
        if cells.count("") * 2 < len(cells)
    ]
    describing = [column for column in usual if column not in amounts]
    sums = _Sums(amounts)
    totals, differing, doubtful = [], [], []
    for number, row in list(block.rows.items()):
        has_hint = _HINT.search("\n".join(row).lower())
        is_sparse = "" in row and not all(row[column] for column in describing or usual[:1])
        if not (has_hint or is_sparse):
            sums.add(row)
            continue
        labels = [cell.lower() for cell in row if is_label(cell)]
        is_balance = any(map(_ONLY_BALANCE.fullmatch, labels))
        says_total = any(map(_ONLY_TOTAL.fullmatch, labels))
        names_total = says_total or any(map(_NAMES_TOTAL.search, labels))
        # A payee may be called Total, but its row has a date and a reference like any other.
        is_bare = is_sparse or sum(bool(row[column]) for column in describing) <= 1
        ends_group = number + 1 not in block.rows
        if is_balance:
            is_total = adds_up = True
        elif names_total:
            adds_up = sums.are_in(row)
            is_total = (says_total and (is_bare or adds_up)) or (
                is_bare and (adds_up or (is_sparse and len(labels) == 1))
            )
        else:
            may_be = is_sparse and len(labels) <= ends_group and sums.rows_in_group > 1
            is_total = adds_up = may_be and sums.are_in(row)

        case = (number, quoted_row(row))
        if is_total:
            del block.rows[number]
            sums.start_group()
            totals.append(case)
            if not adds_up and any(read_amount(row[column]) for column in amounts):
                differing.append(case)
        else:
            sums.add(row)
            is_last_and_bare = is_sparse and ends_group and len(labels) <= 1 and len(usual) > 2
            if says_total or (names_total and (is_bare or adds_up)) or is_last_and_bare:
                doubtful.append(case)

    for message, cases in (
        (_("Total and balance rows are left out, so that sums do not double: %s."), totals),
        (_("These totals differ from the sum of the rows above them: %s."), differing),
        (_("These rows are kept as data. If they are totals, filter them out: %s."), doubtful),
    ):
        if cases:
            block.notes.append(message % listed(cases))


class _Sums:
    """Running sums of each column in both notations, worked out only when a row asks."""

    def __init__(self, columns: list[int]) -> None:
        self.columns = columns
        self.rows_in_group = 0
        self.waiting: list[Row] = []
        self.running: defaultdict[tuple[int, int], Decimal] = defaultdict(Decimal)
        self.at_group_starts: defaultdict[tuple[int, int], set[Decimal]] = defaultdict(
            lambda: {Decimal()}
        )

    def add(self, row: Row) -> None:
        self.waiting.append(row)
        self.rows_in_group += 1

    def start_group(self) -> None:
        self._catch_up()
        self.rows_in_group = 0
        for key, value in self.running.items():
            self.at_group_starts[key].add(value)

    def are_in(self, row: Row) -> bool:
        """Whether half of the row's figures are sums from the top or from an earlier total."""
        self._catch_up()
        figures = [(key, value) for key, value in self._figures(row) if value]
        matching = {
            key[0]
            for key, value in figures
            if self.running[key] - value in self.at_group_starts[key]
        }
        return bool(matching) and len(matching) * 2 >= len({key[0] for key, _value in figures})

    def _catch_up(self) -> None:
        for row in self.waiting:
            for key, value in self._figures(row):
                self.running[key] += value
        self.waiting.clear()

    def _figures(self, row: Row) -> list[tuple[tuple[int, int], Decimal]]:
        return [
            ((column, notation), Decimal(reading))
            for column in self.columns
            if (amount := read_amount(row[column]))
            for notation, reading in enumerate((amount.with_point, amount.with_comma))
            if reading
        ]
