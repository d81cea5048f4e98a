import pytest

from config.accounts.caller import Caller
from config.core.errors import Forbidden
from config.core.models import AuditEntry
from sessions.engine.starting import NewMessage
from sessions.models import ApproverGroup, Run, ToolCall
from sessions.rehearsals import start_rehearsal
from tests.support.api import pay
from tests.support.builders import add_rule, change, draft_agent, person, publish, tool
from tests.support.environment import eventually


@pytest.fixture
def rehearse(agent, server):
    operator = person("operator", "operators")

    def run(text, of=agent, *, draft=True):
        change(of, owner=operator)
        started = start_rehearsal(
            of, NewMessage(text, "s1"), caller=Caller.of(operator), draft=draft
        )
        return eventually(Run.objects.filter(pk=started.run_id, status="completed").first)

    return run


def test_a_draft_reads_for_real_and_simulates_what_writes_or_needs_a_person(
    agent, rehearse, model, ledger
):
    add_rule(agent, "none", ("amount", "lte", 50))
    add_rule(None, "after", key="ledger.whoami")
    change(agent, prompt="The draft.")

    rehearse("\n".join(["call list_accounts", "call whoami", pay(5), pay(500)]))

    calls = ToolCall.objects.order_by("position").values_list("mode", "state")
    assert list(calls) == [
        ("none", "succeeded"),
        ("after", "simulated"),
        ("none", "simulated"),
        ("before", "simulated"),
    ]
    assert (len(ledger.calls), model.requests[0]["messages"][0]["content"]) == (1, "The draft.")
    assert not AuditEntry.objects.filter(action__startswith="call.").exists()
    assert not ApproverGroup.objects.exists()


def test_a_rehearsal_touches_no_real_session_duplicate_or_cap(agent, rehearse, api, model):
    add_rule(agent, "none")
    agent.caps.create(tool=tool("ledger.pay"), per_day=1)
    publish(agent)
    rehearsed = rehearse(pay(), draft=False)
    operator = api("operator")

    assert operator.ask(pay(), session="s1")["calls"][0]["status"] == "succeeded"
    assert "Simulated" not in str(model.requests[-1])
    assert len(operator.messages("s1")) == 2
    assert operator.get(f"/runs/{rehearsed.pk}").status_code == 404


def test_an_agent_that_was_only_rehearsed_can_be_deleted(agent, rehearse):
    unpublished = draft_agent(agent.model, tool("ledger.pay").server, slug="idea")
    rehearse(pay(), unpublished)

    unpublished.delete()

    assert not Run.objects.exists()


def test_only_editors_rehearse(agent):
    with pytest.raises(Forbidden):
        start_rehearsal(
            agent, NewMessage("Hi"), caller=Caller.of(person("other", "operators")), draft=True
        )
