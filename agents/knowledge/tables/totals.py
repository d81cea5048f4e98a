"""Takes total rows out of a table, so that a sum does not count its figures twice."""

import re
from collections import Counter, defaultdict
from decimal import Decimal
from functools import cached_property

from django.utils.translation import gettext as _

from agents.knowledge.reading.sheets import Row
from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.cells import figure_columns, is_label, listed, quoted_row
from agents.knowledge.tables.columns import names_document
from agents.knowledge.tables.layout import Block
from agents.knowledge.tables.names import sql_name

_WORD = (
    r"(?:(?:grand|sub|page|sous)[- ]?)?total(?:s|e|es)?|totaal|sum|suma|summa"
    r"|(?:zwischen|gesamt|end)?summe|gesamt(?:betrag)?|итого"
)
_CHINESE = r"(?:本[页月期年])?[合总總小共累][计計]|总额|汇总"
_BALANCE = (
    r"(?:opening|closing|beginning|ending) balance|(?:balance )?(?:brought|carried) forward"
    r"|übertrag|(?:anfangs|end)saldo|期[初末]余额"
)
ONLY_TOTAL = re.compile(rf"\W*(?:{_WORD}|{_CHINESE})(?: (?:amount|due))?\W*(?:\(.*\))?\W*")
_ONLY_BALANCE = re.compile(rf"\W*(?:{_BALANCE})\W*")
_ENDS_IN_TOTAL = re.compile(rf"(?:\b(?:{_WORD})|{_CHINESE})\W*$")
_TOTAL_OF = re.compile(rf"\W*(?:{_WORD}) (?:for|of|für) ")
_NAMES_TOTAL = re.compile(
    rf"\b(?:{_WORD}|(?:gesamt)?ergebnis|(?:amount|balance) (?:due|payable))\b"
    rf"|^\W*{_CHINESE}|{_CHINESE}\W*$"
    r"|^\W*(?:(?:net|gross)(?: amount)?|(?:netto|brutto|rechnungs|zahl|end)betrag|netto|brutto)\W*$"
)
_HINT = re.compile(
    r"tota|sum|gesamt|итого|计|計|总|balance|forward|übertrag|saldo|余额"
    r"|ergebnis|amount|net|gross|betrag|brutto"
)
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
    sums, references = _Sums(amounts), _References(block)
    totals, differing, doubtful = [], [], []
    is_under_total = False

    def has_gaps(row: Row) -> bool:
        return "" in row and not all(row[column] for column in describing or usual[:1])

    for number, row in list(block.rows.items()):
        has_hint = _HINT.search("\n".join(row).lower())
        is_sparse = has_gaps(row)
        is_under_total &= is_sparse or len(describing) == 1
        if not (has_hint or is_sparse):
            sums.add(row)
            continue
        labels = [cell.lower() for cell in row if is_label(cell)]
        is_balance = any(map(_ONLY_BALANCE.fullmatch, labels))
        says_total = any(map(ONLY_TOTAL.fullmatch, labels))
        names_total = says_total or any(map(_NAMES_TOTAL.search, labels))
        # A payee may be called Total, but its row has a date and a reference like any other.
        is_bare = is_sparse or sum(bool(row[column]) for column in describing) <= 1
        is_dated = any(row[column] for column in figures if column not in amounts)
        ends_group = number + 1 not in block.rows
        if is_balance:
            is_total = adds_up = is_bare or is_dated or len(labels) == 1
        elif names_total:
            adds_up = sums.are_in(row)
            is_only_label = is_sparse and len(labels) == 1 and not is_dated
            is_total = (
                (says_total and (is_bare or adds_up))
                or (adds_up and (is_bare or any(map(_TOTAL_OF.match, labels))))
                or (is_only_label and (ends_group or bool(_ENDS_IN_TOTAL.search(labels[0]))))
            )
        elif is_sparse and is_under_total and len(labels) == 1:
            # What is due after tax, in whatever language. Two equal taxes are not a total.
            is_total = adds_up = sums.are_in(row, from_top=True)
        else:
            is_in_footer = ends_group or (not is_dated and has_gaps(block.rows[number + 1]))
            may_be = is_sparse and len(labels) <= is_in_footer and sums.rows_in_group > 1
            is_total = adds_up = may_be and sums.are_in(row)

        case = (number, quoted_row(row))
        if is_total and not references.has_its_own(row):
            del block.rows[number]
            sums.start_group()
            totals.append(case)
            is_under_total = not is_balance
            if not adds_up and any(read_amount(row[column]) for column in amounts):
                differing.append(case)
        else:
            sums.add(row)
            is_last_and_bare = is_sparse and ends_group and len(labels) <= 1 and len(usual) > 2
            looks_like_total = says_total or is_balance or (names_total and (is_bare or adds_up))
            if looks_like_total or is_last_and_bare or (is_sparse and is_under_total):
                doubtful.append(case)

    for message, cases in (
        (_("Total and balance rows are left out, so that sums do not double: %s."), totals),
        (_("These totals differ from the sum of the rows above them: %s."), differing),
        (_("These rows are kept as data. If they are totals, filter them out: %s."), doubtful),
    ):
        if cases:
            block.notes.append(message % listed(cases))


class _References:
    """The invoice or voucher numbers. A total has none, or repeats that of its rows."""

    def __init__(self, block: Block) -> None:
        self.rows = list(block.rows.values())
        self.columns = [at for at, h in enumerate(block.headings) if names_document(sql_name(h))]

    @cached_property
    def _counts(self) -> tuple[Counter[tuple[int, str]], Counter[tuple[int, str]]]:
        cells = Counter((at, row[at]) for row in self.rows for at in self.columns)
        return cells, Counter((at, _shape(cell)) for at, cell in cells)

    def has_its_own(self, row: Row) -> bool:
        """It must look like another row's: a count of the rows may stand in that column."""
        cells, shapes = self._counts
        return any(
            re.search(r"\d", row[at])
            and not _NAMES_TOTAL.search(row[at].lower())
            and cells[at, row[at]] == 1
            and shapes[at, _shape(row[at])] > 1
            for at in self.columns
        )


def _shape(cell: str) -> str:
    if cell.isdigit():
        return "9" * len(cell)
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", cell))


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

    def are_in(self, row: Row, *, from_top: bool = False) -> bool:
        """Whether half of the row's figures are sums from the top or from an earlier total."""
        self._catch_up()
        figures = [(key, value) for key, value in self._figures(row) if value]
        matching = {
            key[0]
            for key, value in figures
            if self.running[key] - value in ({0} if from_top else self.at_group_starts[key])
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
