from sessions.models import Block, ToolCall
from tests.support.api import pay
from tests.support.environment import eventually


def test_a_late_answer_is_recorded_but_adds_nothing_to_a_deleted_session(agent, requester, ledger):
    run = requester.ask(pay(), session="t1")
    ledger.answering.clear()
    requester.approve(run["approvals"][0])
    eventually(lambda: ledger.paid)
    requester.post(f"/runs/{run['id']}/cancel").raise_for_status()
    requester.delete("/agents/payments/sessions/t1").raise_for_status()

    ledger.answering.set()

    eventually(lambda: ToolCall.objects.get().state == "succeeded")
    assert not Block.objects.exists()
