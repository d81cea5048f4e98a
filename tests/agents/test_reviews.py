import pytest

from agents import reviews
from agents.models import ReviewRequest
from agents.publishing import ReviewNeeded, publish_agent, roll_back_agent
from config.accounts.caller import Caller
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
