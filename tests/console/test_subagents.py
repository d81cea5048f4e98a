import pytest
from django.urls import reverse

from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.restoring import draft_once_restored, restore_version
from agents.starters.copying import copy_agent
from agents.topology import Graph
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.console.uses import uses_of
from tests.console.forms import submit
from tests.support import builders
from tests.support.rest import RestClient


def published(like, slug, *children, **fields):
    agent = builders.draft_agent(like.model, slug=slug, **fields)
    for child in children:
        adopt(agent, child)
    builders.publish(agent)
    return fresh(agent)


def adopt(parent, child):
    return parent.subagents.create(name=child.slug, description="Helps", published=child)


def fresh(agent):
    return type(agent).objects.get(pk=agent.pk)


def problems(agent):
    return publishing_problems(snapshot_draft(fresh(agent)), agent.slug)


def looser(agent):
    agent = fresh(agent)
    live = agent.current_version.snapshot if agent.current_version else None
    return loosenings(live, snapshot_draft(agent), agent)


@pytest.fixture
def payer(draft):
    """A published agent that has ledger.pay."""
    server = builders.tool("ledger.pay").server
    agent = builders.draft_agent(draft.model, server, slug="payer", description="Pays bills.")
    builders.publish(agent)
    return fresh(agent)


@pytest.fixture
def manager(draft, payer):
    """The operator's draft, which has no tools but those of its sub-agent."""
    draft.tool_bindings.all().delete()
    adopt(draft, payer)
    return draft


def test_an_operator_declares_one_and_adds_a_published_one(operator, draft, payer):
    new = page_of(draft, "new_subagent")
    values = {"description": "Checks", "prompt": "Check.\r\nTwice.", "tools": ["ledger.balance"]}
    submit(operator.get(new), name="checker", **values)
    submit(operator.get(f"{new}?published"), published=payer.pk)

    declared, other = snapshot_draft(draft).subagents
    assert (declared.prompt, declared.tools) == ("Check.\nTwice.", ("ledger.balance",))
    assert (other.name, other.description, other.version) == ("payer", "Pays bills.", 1)
    builders.publish(draft)
    builders.publish(builders.change(payer, prompt="Pay well."))
    assert "Pinned at v1; v2 is live" in operator.get(page_of(draft, "subagents")).text
    assert "<del>1</del><ins>2</ins>" in operator.get(page_of(draft, "publish")).text
    assert "Pinned v1, live v2" in operator.get(page_of(draft, "topology")).text
    graph = Graph([fresh(draft), fresh(payer)], drafts=False, tools_per_server=4)
    assert graph.agent_node(payer.pk) in graph.neighbours[graph.agent_node(draft.pk)]


def test_the_review_names_a_sub_agents_writes(operator, manager):
    page = operator.get(page_of(manager, "publish")).text

    assert "Of these, can change another system: ledger.pay<" in page


def test_the_form_refuses_what_cannot_work_and_a_stale_save(operator, publisher, draft):
    row = draft.subagents.create(name="a_b", description="Checks", prompt="Check.")
    new = page_of(draft, "new_subagent")
    path = reverse("admin:agents_agent_edit_subagent", args=[draft.pk, row.pk])
    unpublished = builders.draft_agent(draft.model, slug="other")

    refused = submit(operator.get(new), name="a__b", description="x", tools=["erp.pay"])
    assert set(refused.context["form"].errors) == {"name", "prompt", "tools"}
    refused = submit(operator.get(f"{new}?published"), published=unpublished.pk)
    assert set(refused.context["form"].errors) == {"published"}
    opened = operator.get(path)
    builders.change(row, prompt="Check twice.")
    assert "Check twice." in submit(opened, description="Counts").text
    assert draft.subagents.get().description == "Checks"
    assert publisher.get(path).status_code == 403
    submit(operator.get(path), remove="")
    assert not draft.subagents.exists()


def test_over_rest(operator, draft, payer):
    rest, path = RestClient(operator.user), "/agents/payments/subagents"
    builders.draft_agent(draft.model, slug="unpublished")
    named = {"name": "helper", "description": "Helps"}
    for bad in (
        {"published": "payments"},
        {"published": "unpublished"},
        {"published": "payer", "prompt": "Pay."},
        {"prompt": "Pay.", "tools": ["erp.pay"]},
        {"prompt": "Pay.", "tools": "ledger.pay"},
    ):
        assert rest.post(path, **named, **bad).status_code == 400

    added = rest.post(path, **named, published="payer")

    assert (added.status_code, rest.post(path, **named).status_code) == (201, 400)
    draft.tool_bindings.all().delete()
    assert rest.post("/agents/payments/caps", tool="ledger.pay", per_day=5).status_code == 201
    assert problems(draft) == []
    assert rest.delete(f"{path}/{added.body['id']}").status_code == 204
    assert "not one of the agent's tools" in problems(draft)[0]


def test_publishing_names_every_sub_agent_that_cannot_work(draft):
    adopt(draft, builders.draft_agent(draft.model, slug="other"))
    draft.subagents.create(name="a_b", description="x", tools=["erp.pay"])
    draft.subagents.create(name="a__b", description="x", prompt="Check.")

    assert problems(draft) == [
        "The sub-agent a_b has no instructions.",
        "The sub-agent a_b has tools that the agent lacks: erp.pay.",
        "The model cannot tell a_b from a__b. Rename one.",
        "The sub-agent other is other, which is not published.",
    ]


def test_a_cycle_is_refused_through_pinned_and_live_versions(draft):
    top, low = published(draft, "top"), published(draft, "low")
    middle = published(draft, "middle", low)
    link = adopt(low, top)
    builders.publish(low)
    adopt(top, middle)
    cycle = ["An agent cannot be its own sub-agent: top → middle → low → top."]
    assert problems(top) == cycle

    builders.publish(middle)
    link.delete()
    builders.publish(low)
    assert problems(top) == cycle
    builders.publish(middle)
    assert problems(top) == []
    adopt(top, top)
    assert problems(top) == ["An agent cannot be its own sub-agent: top → top."]


def test_depth_is_limited(draft):
    first = published(draft, "one", published(draft, "two", published(draft, "three")))
    adopt(draft, first)
    assert problems(draft) == []
    draft.subagents.all().delete()
    adopt(draft, published(draft, "zero", first))
    assert problems(draft) == [
        "Sub-agents are nested at most 3 deep: payments → zero → one → two → three."
    ]


def test_the_editor_offers_rules_on_a_sub_agents_tools(operator, manager):
    page = operator.get(reverse("admin:agents_cap_add", query={"agent": manager.pk}))
    submit(page, tool=builders.tool("ledger.pay").pk, per_day="5")
    assert builders.publish(manager).snapshot.caps[0].tool == "ledger.pay"


def test_a_rule_or_cap_that_goes_loosens_while_a_sub_agent_has_the_tool(manager):
    assert looser(manager) == []
    builders.add_rule(manager, "before")
    manager.caps.create(tool=builders.tool("ledger.pay"), per_day=5)
    builders.publish(manager)
    assert looser(manager) == []

    manager.approval_rules.all().delete()
    manager.caps.all().delete()

    rule, cap = looser(manager)
    assert rule.startswith("For sub-agents: This rule is gone")
    assert cap.startswith("For sub-agents: This cap is gone")


@pytest.mark.parametrize("comes_back_as", ["the sub-agent's", "its own"])
def test_dropping_the_sub_agent_for_a_version_does_not_shed_the_rule(manager, payer, comes_back_as):
    rule = builders.add_rule(manager, "deny")
    builders.publish(manager)
    rule.delete()
    manager.subagents.all().delete()
    assert looser(manager) == []
    builders.publish(manager)

    if comes_back_as == "its own":
        manager.tool_bindings.create(tool=builders.tool("ledger.pay"))
    else:
        adopt(manager, payer)

    assert "deny it" in looser(manager)[0]


def test_gaining_a_write_that_needs_no_approval_loosens_at_any_depth(draft, payer):
    builders.publish(draft)
    builders.add_rule(payer, "none")
    builders.publish(payer)
    adopt(draft, published(draft, "middle", payer))

    [sentence] = looser(draft)
    assert sentence.startswith("Through the sub-agent middle: Through the sub-agent payer:")
    builders.add_rule(draft, "before")
    assert looser(draft) == []


def test_pinning_a_looser_version_loosens_once(manager, payer):
    builders.publish(manager)
    builders.add_rule(payer, "none")
    builders.publish(payer)
    assert "run it at once" in looser(manager)[0]
    builders.publish(manager)
    builders.publish(builders.change(payer, prompt="Pay well."))
    assert looser(manager) == []


def test_a_sub_agent_cannot_be_deleted(manager, payer):
    assert "The draft of payments has it as a sub-agent" in uses_of(payer)
    builders.publish(manager)
    manager.subagents.all().delete()
    assert "The published version payments v1 has it as a sub-agent" in uses_of(payer)


def test_restoring_and_copying_bring_it_all(operator, manager, payer):
    actor = Caller.of(operator.user)
    manager.subagents.create(name="writer", description="Writes", prompt="Write.")
    builders.add_rule(manager, "deny")
    builders.change(manager, plan_mode=True, masking=["card"], compaction={"max_messages": 6})
    version = builders.publish(manager)
    copy = copy_agent(manager.pk, name=manager.name, slug="copy", actor=actor)
    assert snapshot_draft(copy) == version.snapshot
    manager.subagents.all().delete()
    manager.approval_rules.all().delete()
    builders.change(manager, plan_mode=False, masking=[], compaction={})

    assert snapshot_draft(restore_version(manager.pk, 1, actor=actor)) == version.snapshot
    builders.publish(builders.change(payer, prompt="Pay well."))
    assert draft_once_restored(version) == snapshot_draft(fresh(manager)) != version.snapshot
