"""Real runs, through the server."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.business.values import Entry, store_values
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.starters.copying import copy_agent
from config.accounts.caller import Caller, present_caller
from sessions.engine.starting import NewMessage, start_run
from tests.support import builders
from tests.support.api import pay
from tests.support.business import add_kind, grant

DECLARED = [("ledger.pay", "payee"), ("ledger.balance", "account")]


@pytest.fixture
def kind(agent):
    return add_kind(on=DECLARED)


def balance(account):
    return f'call balance {{"account": "{account}"}}'


def test_a_read_outside_the_grants_never_reaches_the_server(api, kind, ledger):
    grant(kind, "germany", "DE01")
    requester = api("requester", "germany")

    assert "that you may use" in requester.ask(balance("FR01"))["output"]
    assert ledger.calls == []
    assert "holds 1200.50" in requester.ask(balance("DE01"))["output"]


@pytest.mark.parametrize("change", ["revoke", "leave the group", "narrow the scope", "retire"])
def test_a_change_before_sending_denies_an_approved_call(api, agent, kind, ledger, change):
    given, requester = grant(kind, "germany", "DE01"), api("requester", "germany")
    run = requester.ask(pay(payee="DE01"))
    (approval,) = run["approvals"]

    if change == "revoke":
        given.delete()
    elif change == "leave the group":
        requester.user.groups.clear()
    elif change == "narrow the scope":
        agent.scopes.create(kind=kind, codes=["FR01"])
    else:
        store_values(kind, [Entry("DE01", active=False)], actor=builders.TRUSTED, origin="")
    requester.approve(approval).raise_for_status()

    assert "DE01" in requester.finished(run)["output"]
    assert requester.approval(approval)["status"] == "denied"
    assert ledger.paid == []


def test_a_rollback_does_not_lift_a_scope(api, agent, kind, ledger):
    requester = api("requester", "publishers")
    grant(kind, requester.user)
    agent.scopes.create(kind=kind, codes=["DE01"])
    builders.publish(builders.change(agent, prompt="Newer."))

    requester.post("/agents/payments/rollback", json={"version": 1}).raise_for_status()

    assert "You may use: Acme GmbH (DE01)." in requester.ask(balance("FR01"))["output"]
    assert ledger.calls == []


def test_each_person_is_told_only_their_own_values(api, agent, kind, model):
    builders.publish(builders.change(agent, prompt="Entities: {{ objects.entity }}. {{other}}"))
    agent.scopes.create(kind=kind, codes=["DE01", "FR01"])
    grant(kind, "east", "DE01", "00420")

    api("requester", "east").ask(balance("DE01"))
    api("outsider").ask("Hello")

    assert [request["messages"][0]["content"] for request in model.requests] == [
        *['Entities: {"DE01":"Acme GmbH"}. {{other}}'] * 2,
        "Entities: (none). {{other}}",
    ]


def begin(user):
    caller, stamp = present_caller(user.pk)
    with CaptureQueriesContext(connection) as queries:
        run = start_run("payments", NewMessage("Hi"), caller=caller, stamp=stamp, host_here=True)
    return run.active.agent.system_prompt, [q for q in queries if q["sql"].startswith("SELECT")]


def test_a_long_list_is_cut_and_costs_nobodys_turn_a_query(agent):
    kind = add_kind("supplier", {f"{n:05}": f"Supplier {n}" for n in range(3000)})
    grant(kind, "payables")
    builders.publish(builders.change(agent, prompt="{{objects.supplier}}"))
    first, second = (builders.person(name, "payables") for name in ("requester1", "requester2"))
    begin(first)

    prompt, reads = begin(second)

    assert reads == []
    assert prompt.endswith('"00199":"Supplier 199"} (only the first 200; there are more)')


def test_publishing_needs_the_kind_to_exist(agent, kind):
    builders.change(agent, prompt="{{objects.entity}}", standing_notes="{{objects.Entty}}")

    (problem,) = publishing_problems(snapshot_draft(agent), agent.slug)

    assert "“Entty”, which is no kind" in problem


def test_a_copy_of_an_agent_keeps_its_scope(agent, kind):
    agent.scopes.create(kind=kind, codes=["DE01"])
    actor = Caller.of(builders.person("operator", "operators"))

    assert copy_agent(agent.pk, name="B", slug="b", actor=actor).scopes.get().codes == ["DE01"]
