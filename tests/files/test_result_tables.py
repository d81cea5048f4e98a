"""A tool's tabular result, queried like an uploaded sheet."""

import json
import re

import pytest

from agents.knowledge.tables.query import BadQuery
from sessions.approvals.observations import observation, result_notes
from sessions.files.result_tables import load_result, tabular_result
from sessions.models import ToolCall
from tests.files.steps import offered, query, upload
from tests.sql.steps import add_database, add_invoices, sql_tool
from tests.support import builders
from tests.support.raw_mcp import RawMcp, listed

MANY = "SELECT n, 0.01 AS amount, 'memo-' || n AS memo FROM generate_series(1, 300) n"


@pytest.fixture
def erp_agent(db, model, erp_postgres):
    erp = add_database(
        add_invoices(erp_postgres),
        sql_tool("SELECT code, amount, due FROM invoices WHERE clerk = :caller", name="mine"),
        sql_tool("SELECT code FROM invoices WHERE false", name="none"),
        sql_tool(MANY, name="many"),
        sql_tool(MANY, name="cut", max_rows=2),
    )
    builders.publish(draft := builders.draft_agent(builders.add_model(model.api_base), erp))
    return draft


def fetch(client, model, tool):
    """The name of the table, as the model was told it."""
    model.will_call((tool, {}))
    client.ask("Look it up", session="s")
    return re.search(r"Table (\w+),", model.last_results[-1])[1]


def rows(client, model, sql, **fields):
    call = query(client, model, sql, session="s", **fields)
    assert call["table"], model.last_results[-1]
    return call["table"]["rows"]


def ended(result, **fields):
    return ToolCall(**{"tool": "erp.list", "state": "succeeded", "result": result, **fields})


@pytest.mark.usefixtures("erp_agent")
def test_a_result_is_joined_with_a_sheet_exactly(requester, model):
    table = fetch(requester, model, "erp__mine")
    sheet = upload(requester, "run.csv", b"code,paid\n00420,0.01\n00421,5.00\n")
    sql = f"SELECT code, amount - paid, due + 1 FROM {table} JOIN run USING (code)"

    assert "query_tables" not in json.dumps(model.requests[0]["tools"])
    assert "FROM invoices" not in json.dumps(model.requests)
    assert "query_tables" in offered(model)
    assert rows(requester, model, sql, files=[sheet]) == [
        ["00420", "1234567890123456.77", "2026-04-01"]
    ]
    assert query(requester, model, f"FROM {table}", session="other")["status"] == "failed"


@pytest.mark.usefixtures("erp_agent")
def test_the_model_gets_only_the_beginning_of_a_large_result(requester, model):
    table = fetch(requester, model, "erp__many")

    [told] = model.last_results
    assert ("300 rows" in told, "memo-5" in told, "memo-6" in told) == (True, True, False)
    assert "read_result" in offered(model)
    assert rows(requester, model, f"SELECT sum(amount) FROM {table}") == [["3.00"]]
    assert "Incomplete" not in model.last_results[-1]


@pytest.mark.usefixtures("erp_agent")
def test_each_query_on_a_cut_result_says_that_it_is_incomplete(requester, model):
    table = fetch(requester, model, "erp__cut")

    call = query(requester, model, f"SELECT count(*) FROM {table.upper()}", session="s")

    assert call["table"]["rows"] == [["2"]]
    assert "Incomplete: the tool gave only 2 rows" in call["table"]["notes"][0]
    assert "Incomplete" in model.last_results[-1]


@pytest.mark.usefixtures("erp_agent")
def test_a_result_with_no_rows_keeps_its_columns(requester, model):
    table = fetch(requester, model, "erp__none")

    assert rows(requester, model, f"SELECT count(code) FROM {table}") == [["0"]]


@pytest.mark.parametrize("is_released", [True, False])
def test_a_result_is_a_table_only_once_it_is_released(erp_agent, api, model, is_released):
    requester, approver = api("requester"), api("approver1", "treasury")
    builders.add_rule(erp_agent, "after", key="erp.mine", approvers="treasury")
    builders.publish(erp_agent)
    model.will_call(("erp__mine", {}))
    run = requester.ask("Look it up", session="s")
    [held] = run["approvals"]
    with pytest.raises(BadQuery):
        load_result(held["id"])

    (approver.approve if is_released else approver.reject)(held)
    requester.finished(run)

    assert ("query_tables" in offered(model)) is is_released
    sheet = upload(requester, "run.csv", b"code,paid\n00420,0.01\n")
    sql = f"SELECT * FROM erp_mine_{held['id'][-6:]}"
    assert bool(query(requester, model, sql, session="s", files=[sheet])["table"]) is is_released


def test_an_mcp_tools_list_is_a_table_though_it_comes_in_parts(db, model, requester):
    parts = [
        '{\n "id": "007", "to": {"name": "A\\nB"}, "net": "10.10", "memo": "", "ok": true\n}',
        '{\n "id": "7", "to": null, "net": "0.25", "select": [1.10], "ok": false\n}',
    ]
    with RawMcp(listed("bills") | {"annotations": {"readOnlyHint": True}}) as raw:
        raw.result = json.dumps({"content": [{"type": "text", "text": part} for part in parts]})
        books = builders.add_server(raw.url, "books")
        builders.publish(builders.draft_agent(builders.add_model(model.api_base), books))
        table = fetch(requester, model, "books__bills")

    assert rows(
        requester, model, f"SELECT id, to_name, net * 2, memo, select_, ok FROM {table}"
    ) == [
        ["007", "A\nB", "20.20", "", None, "true"],
        ["7", None, "0.50", None, "[1.10]", "false"],
    ]


@pytest.mark.parametrize(
    ("values", "sql_type"),
    [
        (["1", "0.125", "null"], "DECIMAL(38,3)"),
        (['"10.50"', '"-0.05"'], "DECIMAL(38,2)"),
        (['"00420"', '"4711"'], "VARCHAR"),
        (['"4711"', "4712"], "VARCHAR"),
        (['"1.1"', '"1.10"'], "VARCHAR"),
        (["1e40"], "VARCHAR"),
        (["true", "1"], "VARCHAR"),
        (['"2026-02-28"'], "DATE"),
        (['"2026-02-30"'], "VARCHAR"),
        (['"2026-02-28T10:00:00"'], "TIMESTAMP"),
        (['"2026-02-28T10:00:00+08:00"'], "VARCHAR"),
    ],
)
def test_a_column_is_typed_only_if_nothing_is_lost(values, sql_type):
    records = ",".join(f'{{"a": {value}}}' for value in values)

    assert tabular_result(ended(f"[{records}]")).table.columns[0].type == sql_type


@pytest.mark.parametrize(
    ("beside", "is_incomplete"),
    [
        ({"next": "page-2"}, True),
        ({"meta": {"hasMore": True}}, True),
        ({"@odata.nextLink": "page-2"}, True),
        ({"total_count": 2}, True),
        ({"next": None, "count": 1, "total": 500}, False),
    ],
)
def test_one_page_of_many_is_incomplete(beside, is_incomplete):
    call = ended(json.dumps({"items": [{"a": 1}], **beside}))

    assert bool(result_notes(call)["result_table"]["caveats"]) is is_incomplete


@pytest.mark.parametrize(
    "result",
    ["paid", "[]", "[1, 2]", '{"a": 1}', '{"a": [{"x": 1}], "b": [{"x": 2}]}', '[{"a": 1}', "[{}]"],
)
def test_anything_else_reaches_the_model_as_it_is(result):
    assert (observation(ended(result)), result_notes(ended(result))) == (result, {})


@pytest.mark.parametrize(
    "fields", [{"state": "failed"}, {"tool": "read_result"}, {"mode": "after"}]
)
def test_errors_built_in_tools_and_held_results_make_no_table(fields):
    assert result_notes(ended('[{"a": 1}]', **fields)) == {}
