"""What reaches a tool from a file's cells, and what the batch says about them."""

from decimal import Decimal

import pytest

from agents.arguments import BadArguments, argument_validator
from agents.compiled import CompiledTool
from agents.knowledge.reading.isolation import run_isolated
from agents.knowledge.tables import PreparedTable, prepare_tables
from agents.knowledge.tables.query import LIMITS, BadQuery, run_query
from agents.knowledge.tables.records import table_of_records
from sessions.batches.notes import notes_on_tables
from sessions.batches.rows import Queried, arguments_by_row
from sessions.files.query_tool import Table
from tests.batches.conftest import MAPPING, counts, propose, rows_of, rule, sheet
from tests.files.steps import upload
from tests.reading.samples import sources, table_of, workbook

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def filled(content, sql="FROM list", others=(), **properties):
    read = [table_of(content, "list.csv"), *others]
    tables = {name: Table(source, str) for name, source in sources(*read).items()}
    result = run_query(sql, sources(*read), traced=True)
    validator = argument_validator({"type": "object", "properties": properties})
    tool = CompiledTool("erp.pay", "erp__pay", "", {}, validator, None, (), ())
    queried = Queried(result, list(notes_on_tables(result.trace.coverage, tables)))
    return arguments_by_row(tool, {name: name for name in properties}, queried)


def column(batch, name):
    return [arguments[name] for _number, arguments in batch.rows]


@pytest.mark.parametrize("heading", ["invoice", "bill"])
@pytest.mark.parametrize(
    "cells",
    [
        ["2026.15", "2026.101"],
        ["4711", "4713.1"],
        ["2024.10", "2024.1"],
        ["01.02.2026", "15.02.2026"],
        ["1234-", "77"],
    ],
)
def test_an_identifier_is_sent_as_it_is_written(heading, cells):
    content = f"payee,{heading},amount\n" + "\n".join(f"A,{cell},5.00" for cell in cells)

    assert column(filled(content, **{heading: TEXT}), heading) == cells


BILL_NUMBERS = ["4711", "4713.1", "9.10"]
BILLS = (
    "payee,bill,amount,due\nA,4711,5.00,01.03.2026\nB,4713.1,6.5,15.03.2026\nC,9.10,7,16.03.2026"
)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT bill AS number FROM list",
        "WITH l AS (SELECT bill AS b, payee FROM list) SELECT DISTINCT b AS number FROM l",
        "SELECT bill AS number FROM list JOIN (FROM list) other USING (bill)",
        "SELECT b AS number FROM list AS l(a, b)",
        "SELECT bill AS number FROM list WHERE amount < 6 "
        "UNION ALL SELECT bill FROM list WHERE amount >= 6",
        "(SELECT Bill AS number FROM LIST ORDER BY 1 LIMIT 5)",
    ],
)
def test_it_is_followed_through_the_query(sql):
    batch = filled(BILLS, sql, number=TEXT)

    assert sorted(batch.rows) == [(n, {"number": b}) for n, b in enumerate(BILL_NUMBERS, 2)]
    assert batch.notes == ["list: 3 of its 3 rows are in the batch."]


def test_amounts_and_dates_are_sent_in_their_plain_form():
    batch = filled(BILLS, amount=TEXT, due=TEXT)

    assert batch.rows[1] == (3, {"amount": "6.50", "due": "2026-03-15"})
    assert not batch.has_own_amounts


@pytest.mark.parametrize(
    ("content", "sql", "told"),
    [
        (BILLS, "SELECT bill::VARCHAR AS bill FROM list", "Select that column as it is"),
        ("a,bill\nA,2024.10\nA,2024.1", "SELECT bill FROM list", "Select source_row too"),
        ("a,bill\nA,1.23457E+11\nB,4711", "FROM list", "Row 2: “bill” looks like 1.23457E+11"),
    ],
)
def test_an_identifier_that_cannot_be_known_is_refused(content, sql, told):
    with pytest.raises(BadArguments) as refusal:
        filled(content, sql, bill=TEXT)

    assert told in str(refusal.value)


def test_a_query_that_cannot_be_followed_is_refused():
    with pytest.raises(BadQuery, match="Write a plainer one"):
        filled(BILLS, "SELECT COLUMNS('bill') FROM list", bill=TEXT)


@pytest.mark.parametrize("wanted", [TEXT, NUMBER])
def test_an_amount_with_two_readings_is_refused(wanted):
    with pytest.raises(BadArguments, match="Rows 2, 3: “amount” may have decimals or a thousands"):
        filled("payee;amount\nA;1.234\nB;2.500\nC;750", amount=wanted)


def test_rows_that_a_join_drops_or_doubles_are_named():
    banks = table_of("payee,iban\nA,DE01\nA,DE02\nB,DE03", "banks.csv")
    sql = "SELECT payee, amount FROM list JOIN banks USING (payee)"

    assert filled(BILLS, sql, [banks], amount=NUMBER).notes[0] == (
        "list: 2 of its 3 rows are in the batch. Not included: row 4. In it more than once: row 2."
    )


def test_dropped_signs_and_fine_amounts_are_noted():
    notes = filled("payee,amount\nA,$5.12345\nB,6.00", amount=NUMBER).notes

    assert notes[1:] == [
        "“amount” has more than 4 decimals in row 2.",
        "“amount” is marked as $ in row 2. Only the figure is sent.",
    ]


@pytest.mark.parametrize(("last", "count"), [("Total,C3", 3), ("Total,2", 2), ("Total,", 2)])
def test_a_row_with_an_invoice_number_of_its_own_is_no_total(last, count):
    content = sheet("S1,A1,10.00,EUR", "S2,B2,20.00,EUR", f"{last},30.00,EUR")

    assert prepare_tables(content, "list.csv")[0].row_count == count


def test_the_notes_name_the_file_and_carry_its_own(agent, requester, model):
    rows = [list(MAPPING), ["S1", "A1", 10, "EUR"], ["S2", "B2", 20, "EUR"], ["Total", None, 31]]
    content = workbook(March=rows, April=rows[:2])
    sql = "SELECT supplier, invoice, amount, currency FROM list_march WHERE amount > 10"
    model.will_call(
        ("call_for_each_row", {"tool": "ledger__pay_invoice", "sql": sql, "arguments": MAPPING})
    )

    run = requester.ask("Pay", files=[upload(requester, "list.xlsx", content)])

    notes = "\n".join(run["batches"][0]["notes"])
    assert "list.xlsx (list_march): 1 of its 2 rows are in the batch. Not included: row 2." in notes
    assert "These totals differ from the sum of the rows above them: 4" in notes
    assert "which are not in the batch: list_april" in notes
    assert [row["row"] for row in rows_of(requester, run)] == [3]


@pytest.mark.parametrize("amount", ["9999.99", "amount::INTEGER"])
def test_an_amount_of_the_agents_own_needs_a_person(agent, requester, model, amount):
    rule(agent, "none")
    sql = f"SELECT supplier, invoice, {amount} AS amount, 'EUR' AS currency FROM list"

    run = propose(requester, model, sheet("S1,A1,10.40,EUR"), sql)

    assert counts(run) == {"pending": 1}
    assert run["batches"][0]["notes"][-1].endswith("not copied from a table: amount, currency.")


def test_a_tools_numbers_are_identifiers_as_it_sent_them():
    records = table_of_records([{"bill": 4711}, {"bill": Decimal("4713.1")}], [])
    content = run_isolated("agents.knowledge.tables.records.as_parquet", records, limits=LIMITS)
    bills = PreparedTable("bills", records.columns, 2, [], content)

    assert column(filled(BILLS, "FROM bills", [bills], bill=TEXT), "bill") == ["4711", "4713.1"]
