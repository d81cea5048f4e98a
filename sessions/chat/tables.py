"""A table in an answer, as a workbook."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest
from typing import IO

from config.core.workbooks import Cell, pieces_of, width_for, write_workbook

# No leading zero, sign or exponent that a number would lose.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?")


def write_table(file: IO[bytes], table: Sequence[Sequence[str]]) -> None:
    """Its first row holds the headings."""
    columns = list(zip(*table, strict=True))
    headings = [(column[0], width_for(column)) for column in columns]
    rows = zip(*(_typed(column[1:]) for column in columns), strict=True)
    lines = (line for row in rows for line in zip_longest(*map(pieces_of, row)))
    write_workbook(file, "Table", headings, lines)


def _typed(column: Sequence[str]) -> Sequence[Cell]:
    """Numbers only if all are: beside the account 00420, 10420 is an account too."""
    if all(_NUMBER.fullmatch(text) for text in column if text):
        return [Decimal(text.replace(",", "")) if text else None for text in column]
    return column
