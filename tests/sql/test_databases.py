"""The same queries on PostgreSQL and on MariaDB or MySQL."""

import asyncio
import socket
from decimal import Decimal

import pytest

from mcp_servers.calls import Outcome, ServerUnreachable
from mcp_servers.connectors.sql.calling import check
from tests.sql.steps import add_invoices, call, endpoint_of, result_of, sql_tool
from tests.support.environment import eventually

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

ENDLESS = " CROSS JOIN ".join(f"invoices i{number}" for number in range(25))
"""Three rows, to the power of 25."""


@pytest.fixture(params=["erp_postgres", "erp_mysql"])
def erp(request):
    return add_invoices(request.getfixturevalue(request.param))


def is_postgres(erp):
    return erp.url.startswith("postgresql")


def readers_connected(erp):
    if is_postgres(erp):
        return erp.run("SELECT 1 FROM pg_stat_activity WHERE usename = 'reader'")
    return erp.run("SELECT 1 FROM information_schema.processlist WHERE user = 'reader'")


def test_figures_are_exact_and_dates_are_iso(erp):
    reply = call(erp, sql_tool("SELECT code, amount, due, NULL AS memo FROM invoices ORDER BY 1"))

    assert result_of(reply)["is_cut"] is False
    assert (
        '{"code":"00420","amount":1234567890123456.78,"due":"2026-03-31","memo":null}' in reply.text
    )
    assert '"amount":0.10,' in reply.text


@pytest.mark.parametrize(
    ("condition", "kind", "value", "codes"),
    [
        ("supplier = :v", "string", "O'Neil 100% 😀", ["00421"]),
        ("supplier = :v", "string", "x' OR '1'='1", []),
        ("supplier = :v", "string", "\\' OR 1=1 -- %s :caller ?", []),
        ("supplier LIKE '%100%' AND ':x?' <> :v AND 5 % 2 = 1 /* :y */", "string", "", ["00421"]),
        ("amount = :v", "number", Decimal("1234567890123456.78"), ["00420"]),
        ("amount = :v", "number", Decimal("1234567890123456.79"), []),
        ("due > :v", "date", "2026-04-30", ["00422"]),
        ("amount > :v", "integer", 10**15, ["00420"]),
        ("(amount > 1) = :v", "boolean", True, ["00420"]),
        ("(:v IS NULL OR code = :v)", "string?", None, ["00420", "00421", "00422"]),
        ("(:v IS NULL OR code = :v)", "string?", "00422", ["00422"]),
    ],
)
def test_arguments_stay_data(erp, condition, kind, value, codes):
    tool = sql_tool(f"SELECT code FROM invoices WHERE {condition} ORDER BY code", v=kind)

    result = result_of(call(erp, tool, {} if value is None else {"v": value}))

    assert [row["code"] for row in result["rows"]] == codes


def test_the_caller_cannot_be_given_as_an_argument(erp):
    tool = sql_tool(
        "SELECT code FROM invoices WHERE clerk = :caller ORDER BY 1 LIMIT :n", n="integer"
    )

    assert result_of(call(erp, tool, {"n": 5}))["rows"] == [{"code": "00420"}, {"code": "00422"}]
    assert call(erp, tool, {"n": 5, "caller": "approver1"}).outcome is Outcome.REFUSED


@pytest.mark.parametrize(
    ("kind", "value"),
    [("date", "31.03.2026"), ("integer", Decimal("1.5")), ("string", "a\0"), ("number", "1")],
)
def test_a_value_of_another_type_is_refused(erp_postgres, kind, value):
    reply = call(erp_postgres, sql_tool("SELECT :v", v=kind), {"v": value})

    assert (reply.outcome, reply.text[:9]) == (Outcome.REFUSED, "v must be")


def test_a_required_value_is_not_taken_as_null(erp_postgres):
    assert call(erp_postgres, sql_tool("SELECT :v", v="string")).text == "v needs a value."


def test_a_function_that_writes_is_stopped_by_the_database(erp):
    if is_postgres(erp):
        body = "LANGUAGE sql AS 'DELETE FROM invoices RETURNING 1'"
    else:
        body = "DETERMINISTIC BEGIN DELETE FROM invoices; RETURN 1; END"
    erp.run(f"CREATE FUNCTION tidy() RETURNS int {body}")

    reply = call(erp, sql_tool("SELECT tidy()"))

    assert reply.outcome is Outcome.REFUSED
    assert "read only" in reply.text.lower().replace("-", " ")
    assert erp.run("SELECT count(*) FROM invoices") == [(3,)]


@pytest.mark.parametrize("ending", ["", "LIMIT 999999999999"])
def test_rows_past_the_limit_are_not_fetched(erp, ending):
    result = result_of(call(erp, sql_tool(f"SELECT i0.code FROM {ENDLESS} {ending}", max_rows=500)))

    assert (len(result["rows"]), result["is_cut"]) == (500, True)
    assert "limit of 500 rows" in result["note"]
    eventually(lambda: not readers_connected(erp))


def test_a_result_of_just_the_limit_is_whole(erp):
    result = result_of(call(erp, sql_tool("SELECT code FROM invoices", max_rows=3)))

    assert (result["row_count"], result["is_cut"]) == (3, False)


def test_the_row_limit_does_not_reach_into_subqueries(erp):
    statement = """
        WITH twice AS (SELECT code FROM invoices UNION ALL SELECT code FROM invoices)
        SELECT count(*) AS n FROM twice JOIN (SELECT DISTINCT code FROM invoices) d USING (code)
    """

    assert result_of(call(erp, sql_tool(statement, max_rows=1)))["rows"] == [{"n": 6}]


def test_a_result_is_cut_at_its_size(erp):
    result = result_of(call(erp, sql_tool("SELECT repeat('x', 2000000) AS memo FROM invoices")))

    assert (result["row_count"], result["is_cut"]) == (2, True)
    assert "5 MB" in result["note"]


def test_the_database_stops_a_slow_query(erp):
    reply = call(erp, sql_tool(f"SELECT sum(i0.amount) FROM {ENDLESS}"), seconds=2)

    assert (reply.outcome, reply.server_is_down) == (Outcome.REFUSED, False)
    assert "time limit" in reply.text
    eventually(lambda: not readers_connected(erp))


@pytest.mark.parametrize(
    ("statement", "said"),
    [("SELECT nowhere FROM invoices", "nowhere"), ("SELECT code, code FROM invoices", "with AS")],
)
def test_a_mistake_in_the_query_is_named(erp, statement, said):
    reply = call(erp, sql_tool(statement))

    assert (reply.outcome, reply.server_is_down) == (Outcome.REFUSED, False)
    assert said in reply.text


def test_postgresqls_own_types_become_json(erp_postgres):
    statement = """
        SELECT '{"a": 0.10000000000000000001}'::jsonb AS j, ARRAY[1.50, 1e-8] AS a,
        'NaN'::numeric AS n, interval '1 month' AS i, '\\x01'::bytea AS b,
        timestamp '2026-03-31 10:00' AS t, date '2026-03-31' - :days AS d
    """

    reply = call(erp_postgres, sql_tool(statement, days="integer"), {"days": 1})

    assert reply.text.endswith(
        '[{"j":{"a":0.10000000000000000001},"a":[1.50,0.00000001],"n":"NaN","i":"P1M","b":"0x01",'
        '"t":"2026-03-31T10:00:00","d":"2026-03-30"}]}'
    )


def test_a_wrong_password_is_the_servers_fault_and_is_not_repeated(erp):
    asyncio.run(check(endpoint_of(erp)))

    reply = call(erp, sql_tool("SELECT 1"), token="wrong-pässword")

    assert (reply.outcome, reply.server_is_down) == (Outcome.NOT_SENT, True)
    assert "reader" in reply.text
    assert "wrong-p" not in reply.text


def test_an_error_that_quotes_the_password_does_not_show_it(erp_postgres):
    reply = call(erp_postgres, sql_tool("SELECT :v::int", v="string"), {"v": erp_postgres.password})

    assert reply.text == 'invalid input syntax for type integer: "…"'


@pytest.mark.parametrize("option", ["sslmode=verify-full", "sslmode=sometimes", "options=x"])
def test_an_option_that_cannot_be_met_is_not_ignored(erp, option):
    with pytest.raises(ServerUnreachable, match=r"(?i)ssl|certificate"):
        asyncio.run(check(endpoint_of(erp, url=f"{erp.url}?{option}")))


@pytest.mark.parametrize("scheme", ["postgresql", "mysql", "mssql"])
def test_a_database_that_is_down_is_unreachable(erp_postgres, scheme):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"{scheme}://reader@127.0.0.1:{not_listening.getsockname()[1]}/erp"
        with pytest.raises(ServerUnreachable, match=r"(?i)refused"):
            asyncio.run(check(endpoint_of(erp_postgres, url=url)))
