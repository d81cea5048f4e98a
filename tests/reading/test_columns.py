import pytest

from agents.knowledge.tables.columns import TypedColumn, type_columns


def typed(cells, name="amount", beside=()):
    numbers = range(2, len(cells) + 2)
    column = TypedColumn(name, cells, numbers)
    type_columns([column, TypedColumn("other", beside, range(len(beside)))])
    return column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.50", "1,234", "-3"], ["1234.50", "1234", "-3"]),
        (["1.234,50", "1.234", "0,5"], ["1234.50", "1234", "0.5"]),
        (["1\u202f234,50 €", "\u22122,00 EUR"], ["1234.50", "-2.00"]),
        (["$1,000.00", "($12.50)", "$(1.00)", "-$2"], ["1000.00", "-12.50", "-1.00", "-2"]),
        (["12.50-", "+3.00", "", "-"], ["-12.50", "3.00", "", ""]),
        (["CHF 1'234.50", ".5"], ["1234.50", "0.5"]),
        (["12,34,567.00", "1.5E+3"], ["1234567.00", "1500"]),
        (["0.125", "1.250"], ["0.125", "1.250"]),
        (["19%", "7.5 %"], ["0.19", "0.075"]),
        (["000120", "000005"], ["000120", "000005"]),
    ],
)
def test_amounts_are_read_in_their_columns_notation(cells, values):
    column = typed(cells)
    assert column.type.startswith("DECIMAL")
    assert column.cells == values


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["12", "1.234"], "Row 3 “1.234” may have decimals or a thousands separator"),
        (["1.50", "2,50"], "mixes decimal points and commas, as in rows 2 “1.50”, 3 “2,50”"),
        (["1.50", "2.00", "n/a"], "not numbers: 4 “n/a”"),
        (["1.50", "2.00", "(3.00"], "not numbers: 4 “(3.00”"),
        (["$1.50", "€2.00"], "mixes units"),
        (["5%", "5"], "mixes units"),
        (["1.5 kg", "20 kg"], "Rows 2 “1.5 kg”, 3 “20 kg” have a unit"),
        (["01/02/2026", "03/04/2026"], "day or the month comes first in rows 2 “01/02/2026”"),
        (["13/02/2026", "02/13/2026"], "day or the month comes first"),
        (["2026-02-01", "2026-02-30", "2026-03-01"], "not dates: 3 “2026-02-30”"),
        (["01/02/26"], "year has two digits"),
        (["6.20000E+18", "6200001234567890123"], "cut digits off rows 2"),
    ],
)
def test_a_column_in_doubt_stays_text_and_names_the_cell(cells, note):
    column = typed(cells)
    assert (column.type, column.cells) == ("VARCHAR", cells)
    assert note in column.notes[0]


def test_neighbours_settle_the_decimal_mark_but_not_silently():
    column = typed(["1.234"], beside=["10,50"])
    assert column.cells == ["1234"]
    assert "Row 2 “1.234” is read with “,” as the decimal mark" in column.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("branch", ["00420", "17"]),
        ("parcel", ["620000123456", "620000123457"]),
        ("invoice_no", ["1001", "1002"]),
        ("cost_code", ["1.10", "1.1"]),
        ("订单号", ["1001"]),
        ("region", ["NA", "EU"]),
    ],
)
def test_identifiers_stay_text(name, cells):
    column = typed(cells, name)
    assert (column.type, column.cells, column.notes) == ("VARCHAR", cells, [])


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2026", "13/02/2026"],
        ["2/1/2026", "2/13/2026"],
        ["01.02.2026", "13.2.2026"],
        ["2026年2月1日", "2026/02/13"],
        ["1-Feb-2026", "February 13, 2026"],
        ["20260201", "20260213"],
    ],
)
def test_dates_that_can_be_read_one_way_are_typed(cells):
    column = typed(cells, "due_date")
    assert (column.type, column.cells) == ("DATE", ["2026-02-01", "2026-02-13"])


def test_numbers_that_may_be_a_spreadsheets_dates_say_so():
    assert "DATE '1899-12-30' + shipped::INT" in typed(["46084"], "shipped").notes[0]


def test_times_of_day_are_kept():
    column = typed(["2/13/2026 12:05 AM", "2026-02-13T17:00:30"], "booked")
    assert column.cells == ["2026-02-13 00:05:00", "2026-02-13 17:00:30"]
