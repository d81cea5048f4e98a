import pytest

from agents import reviews
from agents.api.reviews import review_object
from agents.models import ReviewRequest
from agents.publishing import ReviewNeeded, publish_agent, roll_back_agent
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.errors import Conflict, Forbidden, Problems
from mcp_servers.discovery import discover_tools
from mcp_servers.effects import save_tool
from mcp_servers.models import McpServer
from tests.support.builders import TRUSTED, add_model, add_rule, change, person, publish, tool


def caller(name, *groups, **fields):
    return Caller.of(person(name, *groups, **fields))


def live(agent):
    agent.refresh_from_db()
    return agent.current_version


@pytest.fixture
def publishers(agent):
    return caller("publisher1", "publishers"), caller("publisher2", "publishers")


def test_loosening_needs_a_second_person_whenever_another_publisher_exists(agent):
    first = caller("publisher1", "publishers")
    caller("leaver", "publishers", is_active=False)
    add_rule(agent, "none", ("amount", "lte", 50))
    assert publish_agent(agent.pk, actor=first).number == 2

    caller("publisher2", "publishers")
    add_rule(agent, "none", ("amount", "lte", 500))
    for actor in (first, caller("administrator", is_superuser=True)):
        with pytest.raises(ReviewNeeded):
            publish_agent(agent.pk, actor=actor)
    assert publish_agent(agent.pk, actor=TRUSTED).number == 3


def test_what_is_published_is_what_was_reviewed(agent, publishers):
    rule = add_rule(agent, "none", ("amount", "lte", 50))
    request = reviews.publish_or_request(agent.pk, actor=publishers[0])
    assert reviews.publish_or_request(agent.pk, actor=publishers[0]) == request
    change(rule, conditions=[])
    for actor in (publishers[0], caller("operator", "operators")):
        with pytest.raises(Forbidden):
            reviews.approve_request(request.pk, actor=actor, compared_with=1)

    reviews.approve_request(request.pk, actor=publishers[1], compared_with=1)

    assert live(agent).snapshot.approval_rules[0].when[0].value == 50
    with pytest.raises(Conflict, match="closed"):
        reviews.approve_request(request.pk, actor=publishers[1], compared_with=2)


def test_a_review_of_a_stale_comparison_or_of_what_is_gone_is_refused(agent, publishers):
    main, other = agent.model, add_model("http://127.0.0.1:1/v1", "other")
    request = reviews.request_publish(change(agent, model=other).pk, actor=publishers[0])
    publish(change(agent, model=main))
    other.delete()

    with pytest.raises(Conflict, match="live version changed"):
        reviews.approve_request(request.pk, actor=publishers[1], compared_with=1)
    with pytest.raises(Problems, match="no model “other”"):
        reviews.approve_request(request.pk, actor=publishers[1], compared_with=2)


def test_a_required_review_cannot_be_switched_off_without_one(agent, publishers):
    publish(change(agent, requires_review=True))
    publish(change(agent, prompt="Be brief."))
    change(agent, requires_review=False)

    with pytest.raises(ReviewNeeded):
        publish_agent(agent.pk, actor=publishers[0])
    with pytest.raises(ReviewNeeded):
        roll_back_agent(agent.pk, 1, actor=publishers[0])
    assert roll_back_agent(agent.pk, 2, actor=publishers[0]).number == 2


def test_a_rollback_that_loosens_is_reviewed(agent, publishers):
    add_rule(agent, "deny")
    publish_agent(agent.pk, actor=publishers[0])

    request = reviews.roll_back_or_request(agent.pk, 1, actor=publishers[0])

    assert live(agent).number == 2
    reviews.approve_request(request.pk, actor=publishers[1], compared_with=2)
    assert live(agent).number == 1


def unbind_pay(agent):
    for rows in (agent.approval_rules, agent.caps, agent.tool_bindings):
        rows.filter(tool=tool("ledger.pay")).delete()


def test_a_tool_that_comes_back_is_compared_with_how_it_was_last_live(agent, publishers, client):
    add_rule(agent, "deny", ("amount", "gt", 500))
    agent.caps.create(tool=tool("ledger.pay"), per_day=5)
    publish_agent(agent.pk, actor=publishers[0])
    unbind_pay(agent)
    publish_agent(agent.pk, actor=publishers[0])
    agent.tool_bindings.create(tool=tool("ledger.pay"))

    request = reviews.publish_or_request(agent.pk, actor=publishers[0])

    assert live(agent).number == 3
    rule, cap = review_object(request.pk)["loosenings"]
    assert rule.startswith("This rule is gone")
    assert cap.startswith("This cap is gone")
    client.force_login(request.requested_by)
    assert "This cap is gone" in client.get(page_of(agent, "publish")).text
    with pytest.raises(ReviewNeeded):
        roll_back_agent(agent.pk, 1, actor=publishers[0])
    assert roll_back_agent(agent.pk, 2, actor=publishers[0]).number == 2


def test_the_last_live_version_is_not_always_the_highest(agent, publishers):
    rule = add_rule(agent, "deny")
    strict = publish(agent)
    rule.delete()
    loose = publish(agent)
    roll_back_agent(agent.pk, strict.number, actor=publishers[0])
    unbind_pay(agent)
    publish_agent(agent.pk, actor=publishers[0])

    with pytest.raises(ReviewNeeded):
        roll_back_agent(agent.pk, loose.number, actor=publishers[0])


def set_effect(key, effect, actor):
    row = tool(key)
    row.effect = effect
    return save_tool(row, actor=actor)


def test_marking_a_write_as_a_read_is_reviewed_by_whatever_route(agent, publishers, ledger):
    integrator = caller("integrator", "integrators")
    discover_tools(McpServer.objects.create(name="again", url=ledger.url), actor=integrator)

    assert not set_effect("again.balance", "read", integrator)
    assert set_effect("again.pay", "read", integrator)
    assert not set_effect("ledger.pay", "unclassified", integrator)
    assert set_effect("ledger.pay", "read", integrator)

    assert tool("ledger.pay").effect == "unclassified"
    request = ReviewRequest.objects.get(tool=tool("ledger.pay"))
    reviews.approve_request(request.pk, actor=publishers[0], compared_with=None)
    assert tool("ledger.pay").effect == "read"


def add_twin(url, actor):
    """A second entry for the ledger, whose tools are read before it gets this address."""
    twin = McpServer.objects.create(name="twin", url=tool("ledger.pay").server.url)
    discover_tools(twin, actor=actor)
    return change(twin, url=url)


@pytest.mark.parametrize(
    "url", ["https://ledger.example/mcp?a=1", "https://LEDGER.example.:443/other/../mcp"]
)
def test_another_spelling_of_the_address_does_not_hide_a_write(agent, publishers, url):
    integrator = caller("integrator", "integrators")
    add_twin(url, integrator)
    change(tool("ledger.pay").server, url="https://ledger.example/mcp")
    change(tool("ledger.pay").server, url="https://moved.example/mcp")

    assert set_effect("twin.pay", "read", integrator)
    assert not set_effect("twin.balance", "read", integrator)


def test_a_read_that_moves_to_where_it_is_a_write_becomes_one(agent, publishers, ledger):
    integrator = caller("integrator", "integrators")
    twin = McpServer.objects.create(name="twin", url="https://elsewhere.example/mcp")
    for name in ("pay", "balance"):
        twin.tools.create(name=name, input_schema={"type": "object"})
        assert not set_effect(f"twin.{name}", "read", integrator)
    change(twin, url="https://further.example/mcp")
    assert tool("twin.pay").effect == "read"

    change(twin, url=f"{ledger.url}?a=1")

    assert (tool("twin.pay").effect, tool("twin.balance").effect) == ("write", "read")
