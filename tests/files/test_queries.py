from datetime import datetime

import pytest

from tests.files.steps import BILL, ZONES, cells_of, offered, query, upload
from tests.support import builders

pytestmark = pytest.mark.usefixtures("agent")


@pytest.fixture
def calculator(agent):
    builders.publish(builders.change(agent, calculator=True))


def test_files_of_different_messages_are_joined_exactly(requester, model):
    requester.ask("The bill", session="s", files=[upload(requester, "bill.csv", BILL)])
    sql = "SELECT region, sum(amount) FROM bill JOIN zones USING (zone) GROUP BY 1 ORDER BY 1"

    call = query(requester, model, sql, session="s", files=[upload(requester, "zones.csv", ZONES)])

    assert call["table"]["rows"] == [["North", "10.13"], ["South", "20.20"]]
    assert '["North","10.13"]' in model.last_results[0]
    assert "whole result" in model.last_results[0]


@pytest.mark.usefixtures("calculator")
def test_the_calculator_needs_no_file_and_sees_no_other_conversation(requester, model):
    requester.ask("The bill", files=[upload(requester, "bill.csv", BILL)])

    exact = query(requester, model, "SELECT 1234567890123456.78 + 0.01 AS total")
    assert exact["table"]["rows"] == [["1234567890123456.79"]]
    assert "read_file" not in offered(model)
    assert query(requester, model, "SELECT * FROM bill")["status"] == "failed"


@pytest.mark.parametrize("sql", ["DROP TABLE bill", "SELECT nothing FROM bill"])
def test_a_bad_query_goes_back_to_the_model(requester, model, sql):
    call = query(requester, model, sql, files=[upload(requester, "bill.csv", BILL)])

    assert (call["status"], call["table"]) == ("failed", None)
    assert "The tables are: bill." in model.last_results[0]
    assert requester.get(f"/calls/{call['id']}/result.xlsx").status_code == 404


def test_without_sql_the_tables_are_described(requester, model):
    model.will_call(("query_tables", {}))

    requester.ask("What is there?", files=[upload(requester, "bill.csv", BILL)])

    assert model.last_results[0].startswith("Table bill, 3 rows")


def test_the_model_gets_some_rows_and_the_owner_all(api, requester, model):
    lines = "\n".join(["code,amount", *(f"{number:05d},{number}.25" for number in range(3000))])
    file = upload(requester, "bill.csv", lines.encode())

    call = query(requester, model, "SELECT code, amount FROM bill ORDER BY code", files=[file])

    assert "only the first 50 of 3000 rows" in model.last_results[0]
    assert "00049" in model.last_results[0]
    assert "00050" not in model.last_results[0]
    address = f"/calls/{call['id']}/result.xlsx"
    rows = cells_of(requester.get(address).content)
    assert len(rows) == 3001
    assert [cell.value for cell in rows[-1]] == ["02999", 2999.25]
    assert api("other", "auditors").get(address).status_code == 404


@pytest.mark.usefixtures("calculator")
def test_a_result_beyond_the_limit_says_so_everywhere(requester, model):
    digits = "(VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9))"
    sql = f"WITH d(n) AS {digits} SELECT a.n FROM d a, d b, d c, d e, d f, d g"

    call = query(requester, model, sql)

    assert call["table"]["is_cut"]
    assert "of more than 100000 rows" in model.last_results[0]
    saved = requester.get(f"/calls/{call['id']}/result.xlsx")
    assert "first-100000-rows" in saved.headers["Content-Disposition"]


@pytest.mark.usefixtures("calculator")
def test_a_download_rounds_nothing_and_runs_nothing(requester, model):
    sql = """SELECT '=1+1' AS "=heading", '00420', 1234567890123.45, 12345678901234.56, -0.10,
        6200001234567890123, DATE '2026-03-31', NULL, repeat('x', 40000)"""

    call = query(requester, model, sql)

    heading, row, overflow = cells_of(requester.get(f"/calls/{call['id']}/result.xlsx").content)
    assert (heading[0].value, heading[0].data_type) == ("=heading", "s")
    assert [(cell.value, cell.data_type) for cell in row[:8]] == [
        ("=1+1", "s"),
        ("00420", "s"),
        (1234567890123.45, "n"),
        ("12345678901234.56", "s"),
        (-0.1, "n"),
        ("6200001234567890123", "s"),
        (datetime.fromisoformat("2026-03-31"), "d"),
        (None, "n"),
    ]
    assert row[4].number_format == "0.00"
    assert row[8].value + overflow[8].value == "x" * 40000
    assert "[cut: 40000 characters]" in model.last_results[0]
