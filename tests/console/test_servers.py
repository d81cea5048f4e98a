from config.core.console.base import page_of
from mcp_servers.models import McpServer, Tool
from tests.console.forms import row_prefix, submit
from tests.support import builders

ADD = "/admin/mcp_servers/mcpserver/add/"


def effects():
    return dict(Tool.objects.values_list("name", "effect"))


def test_a_hint_fills_the_form_and_counts_only_once_saved(transactional_db, integrator, ledger):
    page = integrator.get(submit(integrator.get(ADD), name="ledger", url=ledger.url).url)
    assert "Pay an amount to a payee." in page.text
    assert set(effects().values()) == {"unclassified"}

    submit(page, {row_prefix(page, builders.tool("ledger.whoami")) + "effect": "write"})

    assert effects() == {
        "balance": "read",
        "list_accounts": "read",
        "whoami": "write",
        "pay": "write",
        "pay_bills": "write",
    }
    submit(integrator.get(page_of(McpServer.objects.get())))
    assert effects()["whoami"] == "write"


def test_a_server_that_is_down_is_kept_and_can_be_read_later(transactional_db, integrator, ledger):
    ledger.stop()
    page = integrator.get(submit(integrator.get(ADD), name="ledger", url=ledger.url).url)
    assert "could not be read" in page.text

    ledger.start()
    page = integrator.post(page_of(McpServer.objects.get(), "read_tools"), follow=True)
    assert "could not be read" not in page.text
    assert "New: balance" in page.text


def test_a_server_with_hundreds_of_tools_is_saved_a_page_at_a_time(integrator):
    server = McpServer.objects.create(name="erp", url="http://erp.invalid/mcp")
    Tool.objects.bulk_create(
        Tool(server=server, name=f"tool{number:03}", input_schema={}) for number in range(250)
    )
    assert submit(integrator.get(page_of(server) + "?page=2")).status_code == 302
    saved = [name for name, effect in effects().items() if effect == "write"]
    assert saved == [f"tool{number}" for number in range(100, 200)]


def test_its_page_works_for_someone_who_may_only_read_it(agent, server, open_page):
    page = open_page(server, builders.person("publisher", "publishers"))

    page.goto(server.url + page_of(builders.tool("ledger.pay").server))

    assert page.get_by_text(builders.tool("ledger.pay").server.url).first.is_visible()
