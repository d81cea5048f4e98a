from dataclasses import replace
from decimal import Decimal

import psutil
import pytest

from agents.knowledge.tables import query
from agents.knowledge.tables.query import BadQuery, TableSource, run_query
from tests.reading.samples import ask, sources, table_of


@pytest.fixture(scope="module")
def bill():
    return table_of("Ref,Amount\nA,0.10\nB,0.20\nC,90071992547409.93\n")


def test_sums_and_products_are_exact_and_carry_no_caution(bill):
    sql = "SELECT sum(amount), round(sum(amount * 1.19), 2), exact_avg(amount, 3) FROM bill;"
    result = run_query(sql, sources(bill))
    assert [str(value) for value in result.rows[0]] == [
        "90071992547410.23",
        "107185671131418.17",
        "30023997515803.410",
    ]
    assert (result.notes, result.is_cut) == ([], False)


def test_exact_division_rounds_half_away_from_zero():
    cases = {
        "2.01, 2, 2": "1.01",
        "-2.01, 2, 2": "-1.01",
        "1, -0.003, 4": "-333.3333",
        "0.123456, 1, 0": "0",
        "1, 3, 18": "0.333333333333333333",
        "exact_div(10, 4, 1), 0.5, 2": "5.00",
        "NULL::INT, 2, 2": "None",
    }
    [row] = ask("SELECT " + ", ".join(f"exact_div({case}) AS x" for case in cases))
    assert [str(value) for value in row] == list(cases.values())


@pytest.mark.parametrize(
    ("figure", "caution"),
    [
        ("(2.01 / 2)::DECIMAL(9, 2)", "Approximate"),
        ("round(avg(amount), 2)::DECIMAL(38, 2)", "Approximate"),
        ("median(amount)", "Approximate"),
        ("sum(TRY_CAST(ref AS DECIMAL))", "cannot read into NULL"),
    ],
)
def test_a_figure_that_may_be_off_is_marked(bill, figure, caution):
    [note] = run_query(f"SELECT {figure} FROM bill", sources(bill)).notes
    assert caution in note


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DROP TABLE bill", "one SELECT"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("SET enable_external_access = true", "one SELECT"),
        ("LOAD json", "one SELECT"),
        ("", "one SELECT"),
        ("SELECT 1 / 0", "(?i)division by zero"),
        ("SELECT exact_div(1, 0, 2)", "(?i)division by zero"),
        ("FROM rates", "Tables: bill"),
        ("SELEC 1", "syntax error"),
        ("SELECT '\0'", "not text"),
    ],
)
def test_a_bad_query_says_why(bill, sql, message):
    with pytest.raises(BadQuery, match=message):
        ask(sql, bill)


@pytest.mark.parametrize(
    "sql", ["FROM read_text('{}')", "FROM '{}'", "FROM glob('{}')", "COPY (SELECT 1) TO '{}'"]
)
def test_files_are_out_of_reach(tmp_path, sql):
    path = tmp_path / "salaries.csv"
    path.write_text("a\n1\n")
    with pytest.raises(BadQuery, match=r"no files|one SELECT|does not exist"):
        ask(sql.format(path))
    assert path.read_text() == "a\n1\n"


@pytest.mark.parametrize(
    ("sql", "limit", "message"),
    [
        ("SELECT sum(hash(range)) FROM range(1000000000000)", {"seconds": 2}, "2 seconds"),
        ("SELECT repeat('x', 600000000)", {"memory_mb": 200}, "200 MB"),
        ("SELECT list(range) FROM range(100000000)", {"memory_mb": 200}, "200 MB"),
    ],
)
def test_a_runaway_query_is_ended(monkeypatch, sql, limit, message):
    monkeypatch.setattr(query, "LIMITS", replace(query.LIMITS, **limit))
    before = set(psutil.Process().children())
    with pytest.raises(BadQuery, match=message):
        ask(sql)
    assert set(psutil.Process().children()) <= before


def test_a_long_result_is_cut_in_its_order():
    result = run_query("SELECT range FROM range(1000) ORDER BY 1 DESC", {}, max_rows=2)
    assert (result.rows, result.is_cut) == ([(999,), (998,)], True)
    result = run_query("SELECT repeat('x', 6000000) FROM range(5)", {})
    assert (len(result.rows), result.is_cut) == (3, True)


def test_values_are_plain_and_only_named_tables_are_loaded():
    unused = {"rates": TableSource("", lambda: pytest.fail("It was loaded."))}
    result = run_query("SELECT [1.50], 0.1::DOUBLE + 0.2, chr(0) -- a comment", unused)
    assert result.rows == [("[1.50]", Decimal("0.3"), "\ufffd")]
