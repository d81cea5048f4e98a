import uuid

from sessions.models import Session, Signature, ToolCall
from tests.inbox.pages import batch_of, post, signed_in, words


def test_each_call_gets_its_own_result(approvers, propose, requester, ledger):
    paid, rejected, large, unticked = calls = propose(100.1, 200, 20_000, 400)
    first, second = signed_in("approver1"), signed_in("approver2")
    post(second, "decisions", [rejected], action="reject", reason="Paid last week")

    answer = words(post(first, "decisions", [paid, rejected, large], action="approve"))

    assert "You approved 2 calls 20,100.1" in answer
    assert "1 was refused. Call 2: It is too late to decide: rejected." in answer
    requester.approval_in({"id": paid.pk}, "succeeded")
    assert ledger.paid == [("Supplier 1", 100.1)]

    post(second, "decisions", [large], action="approve")
    post(signed_in("requester"), "decisions", [unticked], action="withdraw")
    requester.finished({"id": paid.run_id})
    states = [ToolCall.objects.get(pk=call.pk).state for call in calls]
    assert states == ["succeeded", "rejected", "succeeded", "withdrawn"]
    assert ledger.paid == [("Supplier 1", 100.1), ("Supplier 3", 20_000)]


def test_the_confirmation_covers_exactly_the_selected_calls(approvers, propose):
    calls = propose(9000, -8990, 7)

    page = post(signed_in("approver1"), "confirmation", calls[:2], action="approve")

    assert "Approve 2 calls? 10 total amount" in words(page)
    assert "1 negative amount of -8,990 is set against 9,000" in words(page)
    assert f'value="{calls[0].pk} {calls[1].pk} "' in page.text
    assert not Signature.objects.exists()


def test_bad_requests_decide_nothing(approvers, propose):
    calls, [elsewhere], client = propose(1, 2), propose(3), signed_in("approver1")
    address = f"{batch_of(calls)}decisions"

    def approve(*ids):
        return client.post(address, {"action": "approve", "calls": " ".join(map(str, ids))})

    assert client.get(address, {"action": "approve", "calls": calls[0].pk}).status_code == 405
    assert post(client, "decisions", calls, action="reject", reason=" ").status_code == 400
    assert post(client, "decisions", calls, action="all").status_code == 400
    assert approve("all").status_code == 400
    assert approve(*(uuid.uuid4() for _ in range(5001))).status_code == 400
    assert "1500 were refused" in words(approve(*(uuid.uuid4() for _ in range(1500))))
    assert "1 was refused" in words(approve(elsewhere.pk))
    assert "never counts" in post(signed_in("requester"), "decisions", calls, action="approve").text
    assert "2 were refused" in words(post(client, "decisions", calls, action="withdraw"))
    assert not Signature.objects.exists()


def test_the_chat_links_to_a_large_batch_which_the_requester_confirms(
    agent, propose, requester, ledger
):
    calls, client = propose(*range(1, 41)), signed_in("requester")

    chat = client.get(f"/chat/payments/{Session.objects.get().pk}/").text
    assert chat.count('class="card ') == 1
    assert batch_of(calls) in chat

    for _ in range(2):
        assert "You approved 40 calls 820" in words(
            post(client, "decisions", calls, action="approve")
        )
    requester.finished({"id": calls[0].run_id})
    assert sorted(amount for _payee, amount in ledger.paid) == list(range(1, 41))
