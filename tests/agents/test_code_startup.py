"""What a start publishes from code, and what its check reports."""

from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.code import Extension
from agents.code.failures import Failures
from agents.code.loading import read_extensions
from agents.models import Agent, AgentVersion
from agents.publishing import roll_back_agent
from agents.startup import prepare_agents
from agents.switches import set_stop_switch
from config.accounts.models import User
from config.core.errors import Invalid
from config.core.installation import read_live_stamp
from mcp_servers.models import Effect, McpServer
from tests.support import builders
from tests.support.builders import TRUSTED


@pytest.fixture(autouse=True)
def main(db):
    return builders.add_model("http://model.invalid/v1")


def pay(payee: str, amount: Decimal):
    """Pay a supplier."""


def pay_in_a_currency(payee: str, total: Decimal, currency: str):
    """Pay a supplier."""


def pay_untyped(payee):
    """Pay a supplier."""


def package(function=pay, effect="write", **keys):
    extension = Extension()
    extension.toolkit("books").tool(effect=effect, name="pay", timeout=45)(function)
    defaults = {"slug": "payments", "name": "Payments", "prompt": "You pay suppliers."}
    extension.agent(
        **defaults | {"model": {"name": "main"}, "mcp_servers": [{"name": "books"}]} | keys
    )
    return extension


def start(*extensions, **options):
    code = read_extensions([("acme", each) for each in extensions], Failures())
    return prepare_agents(code, actor=TRUSTED, **options)


def live(slug="payments"):
    return Agent.objects.get(slug=slug).current_version


def test_a_rollback_survives_restarts_until_the_code_changes():
    start(package())
    [second] = start(package(prompt="Pay with care.")).published
    roll_back_agent(second.agent_id, 1, actor=TRUSTED)
    stamp = read_live_stamp()

    assert start(package(prompt="Pay with care.")).failures == []
    assert (live().number, read_live_stamp()) == (1, stamp)

    start(package(pay_in_a_currency, prompt="Pay with care."))
    assert (live().number, live().note) == (3, "From the code of acme")
    assert "currency" in live().snapshot.tools[0].input_schema["properties"]


@pytest.mark.parametrize("broken", [[], [package(pay_untyped)]])
def test_a_start_with_a_missing_or_broken_package_publishes_nothing(broken):
    start(package())

    failures = start(*broken).failures

    assert (
        "Agent “payments” (acme): No installed package provides its Python tool books.pay."
        in failures
    )
    mended = start(package())
    assert (mended.failures, mended.published, live().number) == ([], [], 1)
    assert builders.tool("books.pay").listed


def test_code_takes_over_neither_an_agent_nor_a_server(main):
    builders.draft_agent(main, prompt="Made in the console.")
    [failure] = start(package(mcp_servers=[])).failures
    assert "An agent that is not from code has this slug" in failure
    assert (Agent.objects.get().prompt, live()) == ("Made in the console.", None)

    McpServer.objects.all().delete()
    McpServer.objects.create(name="books", url="http://books.invalid/mcp")
    assert start(package(slug="other")).failures == [
        "Agent “other” (acme): Its toolkit “books” is missing or has a fault.",
        "Toolkit “books” (acme): An MCP server has this name. Give the toolkit another.",
    ]
    assert not McpServer.objects.get().tools.exists()


def test_only_the_code_sets_a_tools_effect():
    start(package())
    with pytest.raises(Invalid, match="declares its effect"):
        builders.change(builders.tool("books.pay"), effect=Effect.READ)
    for values in ({"url": "http://books.invalid/mcp"}, {"transport": "http"}):
        with pytest.raises(Invalid):
            builders.change(McpServer.objects.get(), **values)
    builders.change(builders.tool("books.pay"), enabled=False)

    start(package(effect="read"))
    assert builders.tool("books.pay").effect == Effect.READ
    start(package())
    tool = builders.tool("books.pay")
    assert (tool.effect, tool.enabled, tool.timeout_seconds) == (Effect.WRITE, False, 45)


def test_live_values_change_only_when_asked():
    start(package())

    [failure] = start(package(audience="everyone")).failures
    assert failure.startswith("Agent “payments” (acme): audience: ")
    assert "--update-live" in failure
    assert start(package(audience="everyone"), update_live=True).failures == []
    assert Agent.objects.get().open_to_everyone


def test_an_agent_in_code_can_use_an_mcp_server_which_an_unchanged_start_leaves_alone(ledger):
    servers = [{"name": "ledger", "url": ledger.url, "tools": {"pay": {"effect": "write"}}}]
    assert start(package(mcp_servers=servers)).failures == []
    assert [pin.key for pin in live().snapshot.tools] == ["ledger.pay"]
    read_at = McpServer.objects.get(name="ledger").discovered_at

    start(package(mcp_servers=servers))

    assert McpServer.objects.get(name="ledger").discovered_at == read_at


def test_all_faults_of_the_code_are_reported_together_and_the_sound_agent_is_published():
    faulty = Extension()
    tools = faulty.toolkit("bank")
    tools.tool(effect="write")(pay_untyped)
    tools.tool(effect="delete")(pay)
    for _ in range(2):
        tools.tool(effect="read", name="twice")(pay)
        faulty.toolkit("twin")
        faulty.agent(slug="twin", name="Twin", prompt="Help.", model={"name": "main"})
    faulty.toolkit("two words")
    faulty.agent(slug="typo", name="Typo", model={"name": "main"}, max_stepz=3)
    faulty.agent(slug="odd", name=object())
    faulty.agent(slug="lost", name="Lost", prompt="Help.", model={"name": "absent"})
    faulty.bundle("no-such-folder")

    found = start(faulty, package())

    expected = [
        "Tool “bank.pay_untyped” (acme): The parameter “payee” has no type hint.",
        "Tool “bank.pay” (acme): Its effect must be",
        "Tool “bank.twice” (acme): The toolkit has more than one",
        "Toolkit “two words” (acme): name: ",
        "Agent “typo” (acme): max_stepz: There is no such key.",
        "Agent “typo” (acme): prompt: ",
        "Agent “odd” (acme): Use only text",
        "Agent “no-such-folder” (acme): ",
        "Toolkit “twin” (acme): This name is defined more than once.",
        "Agent “twin” (acme): This name is defined more than once.",
        "Agent “lost” (acme): model.model: There is no model",
    ]
    assert [f[: len(e)] for f, e in zip(found.failures, expected, strict=True)] == expected
    assert list(map(str, found.published)) == ["payments v1"]


def test_every_live_agent_is_checked_unless_it_is_stopped(main):
    start(package())
    books = McpServer.objects.get()
    builders.person("approver", "treasury")
    for slug in ("corrupt", "retired"):
        version = builders.publish(builders.draft_agent(main, slug=slug))
        AgentVersion.objects.filter(pk=version.pk).update(content={"schema_version": 99})
    set_stop_switch("agent", "retired", reason="Retired", actor=TRUSTED)
    stale = builders.draft_agent(main, books, slug="stale")
    builders.add_rule(stale, "before", ("amount", "gt", 5), key="books.pay", approvers="treasury")
    builders.publish(stale)
    User.objects.update(is_active=False)

    corrupt, changed, quorum = start(package(pay_in_a_currency)).failures

    assert corrupt.startswith("Agent “corrupt”: Version 1 does not compile: schema_version")
    assert changed.startswith("Agent “stale”: Its Python tool books.pay has changed.")
    assert quorum.startswith("Agent “stale”: books.pay needs a quorum of 1 from the group “treas")


def test_a_strict_start_that_fails_changes_nothing():
    start(package())
    faulty = Extension()
    faulty.agent(slug="nameless")

    found = start(package(pay_in_a_currency), faulty, strict=True)

    assert (bool(found.failures), found.published, live().number) == (True, [], 1)
    assert "currency" not in builders.tool("books.pay").input_schema["properties"]


def test_more_agents_need_no_more_queries(main):
    start(package())
    builders.person("approver", "treasury")
    counts = []
    for slug in ("first", "second", "third"):
        agent = builders.draft_agent(main, McpServer.objects.get(), slug=slug)
        builders.add_rule(agent, "before", key="books.pay", approvers="treasury")
        builders.publish(agent)
        with CaptureQueriesContext(connection) as queries:
            assert start(package()).failures == []
        counts.append(len(queries))

    assert len(set(counts)) == 1


def test_the_console_names_the_package(client, main):
    start(package())
    made_here = builders.draft_agent(main, slug="other")
    client.force_login(
        builders.person("operator", "operators"), "config.accounts.roles.RoleBackend"
    )

    def page(agent_id):
        return client.get(f"/admin/agents/agent/{agent_id}/change/").text

    assert "in the package <strong>acme</strong>" in page(live().agent_id)
    assert "comes from code" not in page(made_here.pk)
