import pytest

from sessions.models import ToolCall
from tests.support.builders import add_rule, person, publish


@pytest.fixture
def approvers(agent):
    """Two people of treasury. One must sign any payment, and both one above 10,000."""
    people = [person(f"approver{number}", "treasury") for number in (1, 2)]
    add_rule(agent, "before", approvers="treasury")
    add_rule(agent, "before", ("amount", "gt", 10_000), approvers="treasury", quorum=2)
    publish(agent)
    return people


@pytest.fixture
def propose(model, requester):
    """`propose(10, 20)` gives the calls of a turn that pays these amounts."""

    def calls_paying(*amounts, by=requester, request="Pay the open bills", **fields):
        payments = [
            ("ledger__pay", {"payee": f"Supplier {number}", "amount": amount, **fields})
            for number, amount in enumerate(amounts, 1)
        ]
        model.will_call(*payments, saying="They are due today.")
        return list(ToolCall.objects.filter(run=by.ask(request)["id"]).order_by("position"))

    return calls_paying
