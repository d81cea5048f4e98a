"""An integrator defines a SQL tool, in the console and over REST."""

import pytest
from django.test import Client
from django.urls import reverse
from playwright.sync_api import expect

from config.core.models import AuditEntry
from mcp_servers.models import OPERATION, Effect
from tests.sql.steps import add_database, add_invoices, sql_tool
from tests.support import builders
from tests.support.rest import RestClient

STATEMENT = "SELECT code, supplier, amount, due FROM invoices WHERE amount > :least ORDER BY code"
TOOL = {
    "name": "large",
    "statement": STATEMENT,
    "parameters": [{"name": "least", "type": "number"}],
}
FORM = {"name": "large", "statement": STATEMENT, "max_rows": 10, "type-least": "number"}


@pytest.fixture
def erp(db, erp_postgres):
    return add_database(add_invoices(erp_postgres))


@pytest.fixture
def integrator(db):
    return builders.person("integrator", "integrators")


def page_for(server):
    return reverse("admin:mcp_servers_sqltool", args=[server.pk])


def signed_in(user):
    (client := Client()).force_login(user, "config.accounts.roles.RoleBackend")
    return client


def test_a_query_is_written_tried_saved_and_changed(server, open_page, erp, integrator):
    page = open_page(server, integrator)
    page.goto(page_for(erp))
    page.locator("[name=name]").fill("large")
    page.get_by_label("Statement").fill(STATEMENT)
    page.get_by_role("button", name="Try it").click()
    page.get_by_label("least: Type").select_option("number")
    page.get_by_label("least: Value to try").fill("0.15")
    page.get_by_role("button", name="Try it").click()

    expect(page.get_by_role("region", name="Result")).to_contain_text("2 rows")
    expect(page.get_by_role("cell", name="1234567890123456.78")).to_be_visible()
    assert not erp.tools.exists()

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The query “large” was saved.")).to_be_visible()
    page.goto(f"{page_for(erp)}?tool={erp.tools.get().pk}")
    expect(page.get_by_label("least: Type")).to_have_value("number")
    page.get_by_label("Row limit").fill("5")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The query “large” was saved.")).to_be_visible()

    tool = erp.tools.get()
    assert (tool.effect, tool.input_schema[OPERATION]["max_rows"]) == (Effect.READ, 5)


def test_a_statement_that_writes_is_refused_and_nothing_typed_is_lost(erp, integrator):
    typed = {**FORM, "statement": "DELETE FROM invoices", "description-least": "The lowest amount"}

    response = signed_in(integrator).post(page_for(erp), typed)

    assert response.status_code == 400
    for text in ("must begin with SELECT", "DELETE FROM invoices", "The lowest amount"):
        assert text in response.text
    assert not erp.tools.exists()


def test_the_form_overwrites_nobodys_work(erp, integrator):
    client = signed_in(integrator)
    client.post(page_for(erp), FORM)
    tool = erp.tools.get()
    change, as_opened = f"{page_for(erp)}?tool={tool.pk}", {**FORM, "replaces": tool.offered_hash}

    assert "already has a tool" in client.post(page_for(erp), {**FORM, "max_rows": 1}).text
    assert client.post(change, {**as_opened, "max_rows": 2}).status_code == 302
    assert "changed this tool meanwhile" in client.post(change, {**as_opened, "max_rows": 3}).text
    assert erp.tools.get().input_schema[OPERATION]["max_rows"] == 2


def test_only_integrators_define_or_try(erp):
    operator = builders.person("operator", "operators", "publishers")

    answers = [
        signed_in(operator).post(page_for(erp), {**FORM, "try": ""}),
        RestClient(operator).post("/servers/erp/sql-tools", TOOL),
        RestClient(operator).post("/servers/erp/sql-tools/try", tool=TOOL),
    ]

    assert [answer.status_code for answer in answers] == [403, 403, 403]


def test_over_rest_a_trial_is_audited_and_saves_nothing(erp, integrator):
    rest = RestClient(integrator)

    tried = rest.post("/servers/erp/sql-tools/try", tool=TOOL, arguments={"least": 1})

    assert [row["code"] for row in tried.body["rows"]] == ["00420"]
    assert AuditEntry.objects.get(action="query.tried").payload["statement"] == STATEMENT
    assert not erp.tools.exists()
    defined = rest.post("/servers/erp/sql-tools", TOOL).body
    assert (defined["key"], defined["effect"]) == ("erp.large", "read")


def test_over_rest_each_mistake_is_named(erp, integrator):
    rest, unknown = RestClient(integrator), sql_tool("SELECT * FROM nowhere").model_dump()

    writing = rest.post("/servers/erp/sql-tools", {**TOOL, "statement": "DROP TABLE invoices"})
    mistaken = rest.post("/servers/erp/sql-tools/try", tool=unknown)
    builders.change(erp, token="not-the-password")
    locked_out = rest.post("/servers/erp/sql-tools/try", tool=unknown)

    assert (writing.status_code, writing.body["field"]) == (400, "statement")
    assert (mistaken.status_code, "nowhere" in mistaken.body["detail"]) == (400, True)
    assert (locked_out.status_code, "password" in locked_out.body["detail"]) == (503, True)
