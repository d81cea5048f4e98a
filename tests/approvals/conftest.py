import pytest

from tests.support.builders import add_rule, publish


@pytest.fixture
def treasury(agent, api):
    """Three approvers, two of whom must sign a payment above 10,000."""
    approvers = [api(f"approver{number}", "treasury") for number in (1, 2, 3)]
    add_rule(agent, "before", ("amount", "gt", 10_000), approvers="treasury", quorum=2)
    publish(agent)
    return approvers
