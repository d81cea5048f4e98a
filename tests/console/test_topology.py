import html
import re

from agents import topology
from agents.admin.topology import AGENTS_PER_PAGE
from agents.health import Health
from agents.models import StopSwitch
from config.core.console.base import page_of
from mcp_servers.models import McpServer
from tests.support import builders

SITE = "/admin/topology/"


def nodes(client, path, **query):
    """What a screen reader calls each link of the picture, and where it leads."""
    picture = client.get(path, query).text.partition("cs-topology")[2]
    links = re.findall(r'<a href="([^"]*)" aria-label="([^"]*)">\s*<title>', picture)
    return {html.unescape(name): path for path, name in links}


def test_an_agents_picture_shows_live_or_the_draft_and_each_node_opens(publisher, draft):
    builders.publish(draft)
    draft.tool_bindings.get(tool__name="balance").delete()

    live = nodes(publisher, page_of(draft, "topology"))

    assert list(live) == [
        "Model main: openai/fake",
        "Agent Payments (payments): Live v1",
        "Server ledger: Online",
        "Tool balance: Only reads",
        "Tool pay: Writes",
    ]
    assert {publisher.get(path).status_code for path in live.values()} == {200}
    assert "Tool balance: Only reads" not in nodes(publisher, page_of(draft, "topology"), draft="")


def test_trouble_is_said_in_words_and_names_stay_text(operator, draft):
    builders.change(draft, name='"><b>x')
    builders.change(draft.model, api_key="", api_key_env="ABSENT_KEY")
    McpServer.objects.update(discovery_error="It refused the token.")
    StopSwitch.objects.create(scope="all_writes", reason="Month end")

    assert list(nodes(operator, SITE)) == [
        "Model main: Has no key",
        'Agent "><b>x (payments): Draft',
        "Server ledger: Failing",
        "Tool balance: Depends on its server",
        "Tool pay: Stopped",
    ]
    assert "<b>x" not in operator.get(SITE).text


def test_the_site_is_paged_filtered_and_groups_sound_tools(operator, draft):
    server = McpServer.objects.create(name="bank", url="http://bank.invalid/mcp")
    for number in range(9):
        server.tools.create(name=f"t{number}", effect="read", input_schema={}, enabled=number < 8)
    for number in range(AGENTS_PER_PAGE):
        builders.draft_agent(draft.model, server, slug=f"a{number}")
    builders.add_model("http://model.invalid/v1", "spare")

    first = nodes(operator, SITE)

    assert {"Tool t8: Disabled", "Model spare: openai/fake"} <= set(first)
    assert "t7" in operator.get(first["Tool 6 more tools: No problems"]).text
    ledger = builders.tool("ledger.pay").server
    for query in ({"page": 2}, {"q": "paym"}, {"server": ledger.pk}):
        shown = nodes(operator, SITE, **query)
        assert [name for name in shown if name.startswith("Agent")] == [
            "Agent Payments (payments): Draft"
        ]
    for query in ({"q": "absent"}, {"q": "\0"}, {"server": "nonsense"}):
        assert "No agent matches" in operator.get(SITE, query).text


def test_an_empty_site_says_so(operator):
    assert "nothing to draw yet" in operator.get(SITE).text


def test_another_package_adds_its_own_kind_of_node(operator, draft, monkeypatch):
    monkeypatch.setattr(topology, "_contributors", list(topology._contributors))
    skill = topology.Node(
        topology.Kind("Skill", "Skills", -1), "/s/", "close", Health("good", "v2")
    )
    topology.adds_to_topology(lambda graph: graph.link(graph.agent_node(draft.pk), skill))

    assert nodes(operator, SITE)["Skill close: v2"] == "/s/"
