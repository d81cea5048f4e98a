import io
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter

from agents.knowledge.reading import Unreadable
from agents.knowledge.tables import prepare_tables
from agents.knowledge.tables.query import BadQuery
from tests.reading.samples import ask, notes, saved, table_of, workbook

HEAD, A, B, C = "Ref,City,Amount\n", "A1,Köln,1200.50\n", "A2,Lyon,-0.40\n", "A3,Gent,7.00\n"
BILLS = {
    "semicolons": "Bill, March\nRef;City;Amount;\nA1;Köln;1.200,50;\nA2;Lyon;-0,40;\nA3;Gent;7;\n",
    "declared": "sep=|\n" + (HEAD + A + B + C).replace(",", "|"),
    "tabs in cells": HEAD + (A + B + C).replace(",", "\t,", 1).replace("A2", "A2\t"),
    "preamble": f"Bill\nCustomer,Acme\nAccount,4711\n\n{HEAD}{A}{B}{C}",
    "gaps and remark": f"{HEAD}\n{A},,\n{B}{C}\nPrices include VAT\n",
    "pages": f"Bill\n{HEAD}{A}{B}Page total,,1200.10\nBill\n{HEAD}{C}Grand total,,1207.10\n",
    "groups": f"{HEAD}{A}{B},North total,1200.10\n{C},South total,7.00\n合计,,1207.10\n",
    "unlabelled total": f"{HEAD}{A}{B}{C},,1207.10\n",
    "total in another language": f"{HEAD}{A}{B}{C}Yhteensä,,1207.10\n",
    "balances": f"{HEAD},Opening balance,50.00\n{A}{B}{C},Closing balance,1257.10\n",
    "payee called Total": f"{HEAD}{A}{B}A3,Total,7.00\n",
    "total with a currency": f"{HEAD}{A}{B}{C},Invoice total EUR,1207.10\n,,\nThank you\n",
    "German": f"{HEAD}{A}{B}N Ergebnis,,1200.10\n{C}S Ergebnis,,7\nGesamtergebnis,,1207.10\n",
    "tax under a subtotal": f"{HEAD}{A}{B},Subtotal,1200.10\n,VAT,7.00\n,Amount due,1207.10\n",
    "net and gross": "Item,Amount\nA,1200.50\nB,-0.40\nNet,1200.10\nVAT,7.00\nGross,1207.10\n",
    "total of a month": f"{HEAD}{A}{B}{C}Total for January,3 items,1207.10\n",
    "payee that starts with Total": "Date,Payee,Ref,Amount\n2026-01-01,Acme,A1,1200.50\n"
    "2026-01-02,Total Energies,,7.00\n2026-01-03,Bolt,A2,-0.40\n",
    "balance as a line of the report": f"{HEAD}{A}{B}Cash,Opening balance,7.00\n",
    "web page": "<html><h1>Bill</h1><table><tr><td>"
    + (HEAD + A + B + C).replace(",", "<td>").replace("\n", "<tr><td>"),
    "protected cells": '="Ref"\t="Amount"\n="01"\t1200.50\n="02"\t-0.40\n="03"\t7.00\n',
    "one column": "Amount\n1200,50\n-0,40\n7\n",
}


@pytest.mark.parametrize("bill", BILLS.values(), ids=BILLS)
def test_a_bill_gives_the_same_total_however_it_was_saved(bill):
    table = table_of(bill, "bill.xls")
    assert ask("SELECT count(*), sum(amount) FROM bill", table) == [(3, Decimal("1207.10"))]


def test_rows_keep_their_numbers_and_notes_name_what_is_left_out():
    table = table_of(f"March bill\n\n{HEAD}{A}\n{B}Total,,1300.00\n")
    assert ask("SELECT source_row FROM bill", table) == [(4,), (6,)]
    assert table.notes == [
        "Rows above the headings are left out: 1 “March bill”.",
        "Total and balance rows are left out, so that sums do not double: 7 “Total | 1300.00”.",
        "These totals differ from the sum of the rows above them: 7 “Total | 1300.00”.",
    ]


def names(table):
    return [column.name for column in table.columns[:-1]]


def test_every_column_gets_a_name_of_its_own_that_needs_no_quotes():
    table = table_of('Order,Fee,Fee,,"Net\n(EUR)",source_row,2026\nx,1,2,3,4,5,6\n')
    assert names(table) == [
        "order_",
        "fee",
        "fee_2",
        "column_d",
        "net_eur",
        "source_row_2",
        "_2026",
    ]
    assert table.columns[4].heading == "Net\n(EUR)"
    assert len(ask(f"SELECT {', '.join(names(table))} FROM bill", table)) == 1


def test_merged_headings_and_labels_reach_every_cell_but_amounts_count_once():
    rows = [["Zone", "Charges"], [None, "Net", "Tax"], ["A", 10, 3], [None, 20], ["B", 5, 1]]
    table = table_of(workbook(Bill=rows, merges=["A1:A2", "B1:C1", "A3:A4", "C3:C4"]), "bill.xlsx")
    sql = "SELECT zone, sum(charges_net), sum(charges_tax) FROM bill GROUP BY 1 ORDER BY 1"
    assert ask(sql, table) == [("A", 30, 3), ("B", 5, 1)]


def test_a_merged_account_number_reaches_every_row():
    rows = [["Item", "Cost centre", "Amount"], ["A", 4000, 10], ["B", None, 20], ["C", 5000, 5]]
    table = table_of(workbook(Bill=rows, merges=["B2:B3"]), "bill.xlsx")
    assert ask("SELECT sum(amount) FROM bill WHERE cost_centre = 4000", table) == [(30,)]


def test_the_footer_of_an_invoice_is_known_by_its_sums_in_any_language():
    table = table_of(f"{HEAD}{A}{B}{C}{C},Veroton,1214.10\n,ALV,10.00\n,Maksettava,1224.10\n")
    assert ask("SELECT count(*), sum(amount) FROM bill", table) == [(5, Decimal("1224.10"))]


def test_two_equal_taxes_under_a_subtotal_both_count():
    table = table_of(f"{HEAD}{A}{B}{C},Subtotal,1207.10\n,CGST,9.00\n,SGST,9.00\n")
    assert ask("SELECT sum(amount) FROM bill", table) == [(Decimal("1225.10"),)]


def test_an_amount_per_order_is_no_order_number():
    table = table_of("Revenue account,Cost per order,Amount on invoice\n4000,12,30\n4010,8,5\n")
    assert [column.type for column in table.columns[:3]] == ["VARCHAR", *["DECIMAL(38,0)"] * 2]


@pytest.mark.parametrize(
    ("text", "expected", "rows"),
    [
        ("Zone,1,2,5\nA,4.50,5.10,7\nB,5.50,6.10,8.20\n", ["zone", "_1", "_2", "_5"], 2),
        ("Zone,Charges,\n,Net,Tax\nA,10,3\nB,5,1\n", ["zone", "charges_net", "charges_tax"], 2),
        ("Account,2025,2026\nRent,10,11\nFuel,5,6\n", ["account", "_2025", "_2026"], 2),
        ("Weight,1,2\n0.5,4.10,4.90\n1.0,5.20,6.00\n", ["weight", "_1", "_2"], 2),
        ("Name,Team,\nAcme,North,late\nBolt,South,\n", ["name", "team", "column_c"], 2),
        ("Zone,Weight kg,Fee\n,kg,EUR\nA,1,3\nB,5,1\n", ["zone", "weight_kg", "fee_eur"], 2),
        ("Rent,10\nFuel,5\n", ["column_a", "column_b"], 2),
        (HEAD, ["ref", "city", "amount"], 0),
    ],
)
def test_headings_are_found(text, expected, rows):
    table = table_of(text)
    assert (names(table), table.row_count) == (expected, rows)


def test_sheets_and_tables_below_each_other_are_separate():
    fees = [
        ["Zone", "Fee"],
        ["A", 4],
        ["B", 6],
        [],
        ["Extras"],
        ["Kind", "From", "Fee"],
        ["x", 1, 2],
    ]
    data = workbook(Cover=[["Rate card"]], Fees=fees, Zones=[["City", "Zone"], ["Lyon", "B"]])
    tables = prepare_tables(data, "Rates.xlsx")
    assert [(table.name, table.sheet, table.row_count) for table in tables] == [
        ("rates_fees", "Fees", 2),
        ("rates_fees_2", "Fees", 1),
        ("rates_zones", "Zones", 1),
    ]
    assert ask("SELECT fee FROM rates_zones JOIN rates_fees USING (zone)", *tables) == [(6,)]


def test_errors_and_formulas_with_no_result_are_named_and_cannot_be_summed():
    rows = [["Ref", "Amount"], ["A", 1], ["B", "#DIV/0!"], ["C", "=B2*2"]]
    table = table_of(workbook(Bill=rows), "bill.xlsx")
    assert "3 “#DIV/0!”, 4 “#FORMULA WITH NO SAVED RESULT”" in notes(table)
    with pytest.raises(BadQuery, match="A column is text"):
        ask("SELECT sum(amount) FROM bill", table)


@pytest.mark.parametrize(("result", "sql_type"), [(0, "VARCHAR"), (6, "DECIMAL(38,0)")])
def test_a_placeholder_of_zero_is_not_taken_for_a_formulas_result(result, sql_type):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Ref", "Amount"])
        sheet.write(1, 0, "A")
        sheet.write_formula(1, 1, "=2*3", None, result)
    assert table_of(file.getvalue(), "bill.xlsx").columns[1].type == sql_type


def test_a_workbooks_numbers_are_exact_and_its_padded_codes_keep_their_zeros():
    book = openpyxl.Workbook()
    for row in (["Branch", "Amount", "Weight"], [420, 0.1 + 0.2, 1.234]):
        book.active.append(row)
    book.active["A2"].number_format = "00000"
    book.active.row_dimensions[2].hidden = True
    table = table_of(saved(book), "bill.xlsx")
    assert ask("FROM bill", table) == [("00420", Decimal("0.3"), Decimal("1.234"), 2)]
    assert "hidden or filtered out" in notes(table)


def test_an_unquoted_comma_in_an_amount_is_refused_by_row():
    with pytest.raises(Unreadable, match="Row 3 has 4 cells where the table has 3"):
        table_of(f"{HEAD}{B}A1,Köln,1,200.50\n{C}")


def test_a_file_that_ends_within_a_row_says_so():
    assert "may be cut short" in notes(table_of(f"{HEAD}{A}{B}A3,Ge"))


def test_text_is_a_table_only_if_it_looks_like_one():
    assert prepare_tables(b"Dear all,\nwe pay, as ever,\non Friday.\n", "letter.txt") == []
    assert table_of((HEAD + A + B).replace(",", "\t"), "export.txt").row_count == 2
