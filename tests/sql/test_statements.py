import pytest
from pydantic import ValidationError
from pymssql._mssql import bind_params

from config.core.errors import Invalid
from mcp_servers.connectors.sql.databases import Query
from mcp_servers.connectors.sql.definitions import definition_of, sql_tool_of
from mcp_servers.connectors.sql.mssql import for_driver
from mcp_servers.connectors.sql.statements import DIALECTS, BadStatement, read_statement
from tests.sql.steps import sql_tool


@pytest.mark.parametrize(
    ("scheme", "text", "marked"),
    [
        ("postgresql", "SELECT :a::int, b::text, c[1:n];", "SELECT <a>::int, b::text, c[1:n]"),
        (
            "postgresql",
            "SELECT $$:x;$$, E'\\':x', \":x\", :a",
            "SELECT $$:x;$$, E'\\':x', \":x\", <a>",
        ),
        ("postgresql", "SELECT /* /* :x */ :x */ :a -- :x", "SELECT /* /* :x */ :x */ <a>"),
        ("postgresql", "SELECT 'é😀\\', :update,:from", "SELECT 'é😀\\', <update>,<from>"),
        ("mysql", "SELECT '\\':x', `:x`, a=:a # :x", "SELECT '\\':x', `:x`, a=<a>"),
        (
            "mssql",
            "SELECT TOP (:n) [:x], N'delete', [into]",
            "SELECT TOP (<n>) [:x], N'delete', [into]",
        ),
        ("mssql", "(SELECT 1) UNION ALL SELECT :a", "(SELECT 1) UNION ALL SELECT <a>"),
    ],
)
def test_only_real_parameters_are_found(scheme, text, marked):
    assert read_statement(text, scheme).marked(lambda name: f"<{name}>") == marked


@pytest.mark.parametrize("scheme", DIALECTS)
@pytest.mark.parametrize(
    "text",
    [
        "",
        "-- nothing",
        "DELETE FROM invoices",
        "CALL close_period()",
        "SELECT 1; SELECT 2",
        "SELECT 1 SELECT 2",
        "WITH gone AS (DELETE FROM invoices RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copy FROM invoices",
        "SELECT * FROM invoices FOR UPDATE",
        "SELECT 'open",
    ],
)
def test_anything_but_one_read_is_refused(scheme, text):
    with pytest.raises(BadStatement):
        read_statement(text, scheme)


@pytest.mark.parametrize(
    ("url", "text"),
    [
        ("mssql://", "SELECT 1 COMMIT"),
        ("mssql://", "SELECT 1 EXEC close_period"),
        ("mssql://", "SELECT 1DROP TABLE invoices"),
        ("mysql://", "SELECT 1 /*! FOR UPDATE */"),
    ],
)
def test_each_database_has_refusals_of_its_own(url, text):
    with pytest.raises(Invalid):
        definition_of(sql_tool(text), url)


@pytest.mark.parametrize(
    ("text", "types", "problem"),
    [
        ("SELECT :a", {}, "not among the parameters"),
        ("SELECT ':a'", {"a": "string"}, "does not use"),
        ("SELECT :caller", {"caller": "string"}, "always the caller"),
    ],
)
def test_the_parameters_are_those_of_the_statement(text, types, problem):
    with pytest.raises(ValidationError, match=problem):
        sql_tool(text, **types)


def test_a_definition_gives_its_tool_back_and_does_not_offer_the_caller():
    tool = sql_tool("SELECT :day, :caller", day="date?", max_rows=7)

    schema = definition_of(tool).input_schema

    assert schema["properties"] == {"day": {"type": "string", "format": "date"}}
    assert sql_tool_of(tool.name, "", schema) == tool


def test_sql_servers_driver_sends_values_apart_from_the_statement():
    statement = read_statement("SELECT 5 % 2, '%(a)s' WHERE a LIKE '%' + :a", "mssql")

    text, *_ = bind_params(*for_driver(Query(statement, {"a": "O'Neil"}, {}, 1, 0)))

    assert text.split() == b"SELECT 5 % 2, '%(a)s' WHERE a LIKE '%' + @__p1".split()
