"""Defining HTTP tools, and running them through the gate."""

import pytest
from django.core.exceptions import ValidationError
from playwright.sync_api import expect

from agents.models import ReviewRequest
from config.core.errors import Unavailable
from config.core.models import AuditEntry
from mcp_servers.connectors.rest.by_hand import HttpTool, as_http_tool, define_http_tool
from mcp_servers.connectors.rest.importing import import_openapi
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from tests.support.api import pay
from tests.support.builders import (
    TRUSTED,
    add_model,
    add_rule,
    change,
    draft_agent,
    person,
    publish,
    tool,
)
from tests.support.console_steps import save
from tests.support.issuer import CLIENT_ID, CLIENT_SECRET, Issuer
from tests.support.raw_mcp import RawMcp, listed
from tests.support.recording_api import HANG_UP, OPENAPI, RecordingApi
from tests.support.rest import RestClient


@pytest.fixture
def erp():
    with RecordingApi() as running:
        yield running


@pytest.fixture
def connector(db, erp):
    row = McpServer.objects.create(name="erp", transport="rest", url=erp.url)
    import_openapi(row, OPENAPI, actor=TRUSTED)
    return row


@pytest.fixture
def integrator(db):
    person("publisher", "publishers")
    return RestClient(person("integrator", "integrators"))


@pytest.fixture
def erp_agent(connector, model):
    publish(agent := draft_agent(add_model(model.api_base), connector))
    return agent


def define(client, name="run", method="GET", path="/run", **more):
    fields = {"name": name, "description": "Runs.", "method": method, "path": path}
    return client.post("/servers/erp/http-tools", **fields | more)


def test_a_get_starts_as_a_read_and_anything_else_as_a_write(connector):
    reads = connector.tools.filter(effect="read").values_list("name", flat=True)
    assert set(reads) == {"listInvoices", "getInvoice"}
    assert connector.tools.filter(effect="write").count() == 4


def test_only_integrators_define_tools_and_it_is_audited(connector, integrator):
    operator = RestClient(person("operator", "operators"))
    for path in ("openapi", "http-tools", "remove-tool"):
        assert operator.post(f"/servers/erp/{path}", OPENAPI).status_code == 403

    assert define(integrator).body["added"] == ["run"]
    assert integrator.post("/servers/erp/remove-tool", tool="run").body["removed"] == ["run"]

    assert not tool("erp.run").listed
    assert AuditEntry.objects.filter(actor="integrator", action="tool.created").count() == 1


def test_importing_again_updates_and_a_published_tool_waits(erp_agent, integrator):
    define(integrator)
    newer = OPENAPI.replace(b"Pay an invoice.", b"Pay in cents.")

    found = integrator.post("/servers/erp/openapi?replace_all=true", newer).body

    assert (found["changed"], found["to_accept"], found["removed"]) == (["pay"], ["pay"], ["run"])
    assert (len(found["unchanged"]), len(found["skipped"])) == (5, 2)
    assert tool("erp.pay").description == "Pay an invoice."


def test_a_read_that_becomes_another_request_is_a_write_again(connector, integrator):
    define(integrator)
    define(integrator, method="POST")
    assert tool("erp.run").effect == "write"

    change(tool("erp.run"), effect="read")
    define(integrator, method="POST", description="Searches.")
    assert tool("erp.run").effect == "read"
    define(integrator, method="POST", path="/payments")
    assert tool("erp.run").effect == "write"


def test_a_known_write_needs_a_second_person_to_become_a_read(connector, integrator):
    assert define(integrator, name="pay").body["to_review"] == ["pay"]
    assert (tool("erp.pay").effect, ReviewRequest.objects.count()) == ("write", 1)

    change(tool("erp.listInvoices"), effect="write")
    assert define(integrator, name="alias", path="/Invoices/").body["to_review"] == ["alias"]
    define(integrator, name="moved", path="/harmless")
    assert tool("erp.moved").effect == "read"
    define(integrator, name="moved", path="/invoices")
    assert tool("erp.moved").effect == "write"


def test_an_edit_that_a_published_rule_objects_to_waits(erp_agent, integrator):
    add_rule(erp_agent, "deny", ("amount", "gt", 100), key="erp.pay")
    publish(erp_agent)
    assert define(integrator, "pay", "POST", "/payments").body["to_accept"] == ["pay"]


def test_saving_an_imported_tool_as_it_is_changes_nothing(connector):
    for row in connector.tools.all():
        defined = define_http_tool(connector, HttpTool(**as_http_tool(row)), actor=TRUSTED)
        assert defined.unchanged == [row.name]


@pytest.mark.parametrize("header", ["Authorization", "host", "X-Caller-Identity", "Cookie", "a b"])
def test_no_parameter_is_one_of_our_headers(connector, integrator, header):
    response = define(integrator, parameters=[{"name": header, "place": "header"}])
    assert (response.status_code, "cannot set" in response.body["detail"]) == (400, True)


@pytest.mark.parametrize(
    ("transport", "url", "why"),
    [
        ("sql", "postgresql://reader:pa/ss@db.example/erp", "Leave the password out"),
        ("sql", "mysql://reader@db.example/erp?password=x", "Leave the key out"),
        ("sql", "https://db.example/erp", "postgresql://"),
        ("rest", "mssql://reader@db.example/erp", "https://"),
        ("rest", "https://erp.example/api?a=1", "paths are added"),
    ],
)
def test_an_address_must_fit_its_kind_of_server(db, transport, url, why):
    with pytest.raises(ValidationError, match=why):
        McpServer(name="new", transport=transport, url=url).full_clean()


def test_a_server_with_tools_stays_of_its_kind(agent, integrator):
    assert integrator.patch("/servers/ledger", transport="rest").status_code == 400
    assert integrator.post("/servers/ledger/openapi", OPENAPI).status_code == 400


def test_an_mcp_server_cannot_put_a_request_behind_its_tool(db):
    with RawMcp(listed("pay", **{"x-operation": {"method": "GET", "path": "/"}})) as raw:
        discover_tools(McpServer.objects.create(name="raw", url=raw.url), actor=TRUSTED)
    row = tool("raw.pay")
    assert (row.input_schema, row.effect) == ({"type": "object"}, "unclassified")


def test_a_connector_is_probed_and_keeps_its_tools(connector, erp):
    erp.will_answer(502)
    with pytest.raises(Unavailable):
        discover_tools(connector, actor=TRUSTED)
    assert "502" in McpServer.objects.get().discovery_error

    discover_tools(connector, actor=TRUSTED)
    assert McpServer.objects.get().discovery_error == ""
    assert connector.tools.filter(listed=True).count() == 6


def test_a_payment_waits_for_approval_and_a_lost_answer_is_unknown(
    erp_agent, requester, erp, model
):
    [approval] = requester.ask(pay("10.50"))["approvals"]
    assert erp.requests == []
    erp.answers.append(HANG_UP)

    requester.approve(approval)

    requester.approval_in(approval, "unknown")
    assert [sent.body for sent in erp.requests] == [b'{"amount":10.50,"payee":"Acme"}']
    assert "x-operation" not in str(model.requests)


def test_a_signed_call_does_not_follow_its_tool_to_another_request(erp_agent, requester, erp):
    [approval] = requester.ask(pay())["approvals"]
    moved = HttpTool(**as_http_tool(tool("erp.pay")) | {"path": "/refunds"})
    define_http_tool(tool("erp.pay").server, moved, actor=TRUSTED)

    requester.approve(approval)

    requester.approval_in(approval, "withdrawn")
    assert erp.requests == []


def test_a_rejected_oauth_token_is_replaced(erp_agent, connector, requester, erp):
    with Issuer() as issuer:
        client = {"oauth_client_id": CLIENT_ID, "oauth_client_secret": CLIENT_SECRET}
        change(connector, authentication="client_credentials", oauth_issuer=issuer.url, **client)
        requester.ask("call listInvoices {}")
        erp.will_answer(401, **{"www-authenticate": "Bearer"})
        run = requester.ask("call listInvoices {}")

    sent = [each.headers["authorization"] for each in erp.requests if "/invoices" in each.target]
    first, second = (f"Bearer {token}" for token in issuer.issued)
    assert (run["status"], sent) == ("completed", [first, first, second])


def test_an_integrator_connects_an_api_in_the_console(server, open_page, erp):
    page = open_page(server, person("integrator", "integrators"))
    page.goto("/admin/mcp_servers/mcpserver/add/")
    page.locator("#id_name").fill("erp")
    page.locator("#id_transport").select_option("rest")
    page.get_by_label("Address").fill(erp.url)
    save(page)
    page.get_by_role("link", name="Import an OpenAPI file").click()
    page.locator("#id_file").set_input_files(
        {"name": "erp.yaml", "mimeType": "text/yaml", "buffer": OPENAPI}
    )
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("6 operations were imported")).to_be_visible()
    expect(page.get_by_text("POST /invoices/{number}/scan")).to_be_visible()

    page.get_by_role("link", name="See the tools").click()
    page.get_by_role("link", name="Add a tool").click()
    page.locator("#id_name").fill("hold")
    page.locator("#id_description").fill("Puts an invoice on hold.")
    page.locator("#id_method").select_option("POST")
    page.locator("#id_path").fill("/invoices/{number}/hold")
    save(page)
    expect(page.get_by_text("{number} in the path needs a parameter")).to_be_visible()
    page.get_by_role("button", name="Add a parameter").click()
    page.locator("#id_parameters-3-name").fill("number")
    page.locator("#id_parameters-3-place").select_option("path")
    save(page)
    expect(page.get_by_label("hold: Effect")).to_have_value("write")

    page.get_by_role("link", name="Edit pay").click()
    save(page)
    expect(page.get_by_text("erp.pay was saved")).to_be_visible()
    page.get_by_role("link", name="Edit hold").click()
    page.get_by_role("button", name="Remove this tool").click()
    expect(page.get_by_text("erp.hold was removed")).to_be_visible()
    assert tool("erp.pay").revision == 0
