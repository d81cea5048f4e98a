from agents.models import Agent
from config.core.console.base import page_of
from tests.console.forms import fields_of, row_prefix, submit
from tests.support import builders


def live_number(agent):
    version = Agent.objects.get(pk=agent.pk).current_version
    return version and version.number


def test_a_new_agent_gets_its_creator_and_the_only_model(operator, draft):
    pay = builders.tool("ledger.pay")
    page = operator.get("/admin/agents/agent/add/")
    submit(page, name="Refunds", slug="refunds", prompt="Refund.", tools=[pay.pk])

    agent = Agent.objects.get(slug="refunds")
    assert (agent.owner, agent.model, agent.open_to_everyone) == (operator.user, draft.model, False)
    assert agent.tool_bindings.get().tool == pay


def test_an_approval_setting_is_checked_and_survives_other_ticks(operator, draft):
    binding, treasury = draft.tool_bindings.get(tool__name="pay"), builders.group("treasury")
    page = operator.get(page_of(draft, "approvals"))
    row = row_prefix(page, binding)
    refused = submit(page, {row + "mode": "before", row + "quorum": 2})
    assert "needs an approver group" in refused.text

    submit(refused, {row + "approvers": treasury.pk})
    submit(operator.get(page_of(draft)), tools=[binding.tool_id])

    binding = draft.tool_bindings.get()
    assert (binding.mode, binding.approvers, binding.quorum) == ("before", treasury, 2)


def test_publish_change_publish_and_roll_back(operator, publisher, draft):
    assert "Never published" in operator.get(page_of(draft)).text
    review = publisher.get(page_of(draft, "publish"))
    assert "First get approval from the requester" in review.text
    submit(review, note="First")
    submit(review, note="A double click")
    page = operator.get(page_of(draft)).text
    assert ("Live v1" in page, "Draft differs" in page) == (True, False)
    assert 'href="/chat/payments/"' in page

    submit(operator.get(page_of(draft)), prompt="Pay on Fridays.")
    assert "Draft differs" in operator.get(page_of(draft)).text
    submit(publisher.get(page_of(draft, "publish")))
    assert live_number(draft) == 2

    roll_back = page_of(draft, "versions") + "1/roll-back/"
    assert roll_back in publisher.get(page_of(draft, "versions")).text
    assert publisher.get(roll_back).status_code == 405
    assert operator.post(roll_back).status_code == 403
    publisher.post(roll_back)
    assert live_number(draft) == 1


def test_an_operator_cannot_publish(operator, publisher, draft):
    fields = fields_of(publisher.get(page_of(draft, "publish")))
    assert operator.post(page_of(draft, "publish"), fields).status_code == 403
    assert live_number(draft) is None


def test_only_what_was_reviewed_is_published(publisher, draft):
    review = publisher.get(page_of(draft, "publish"))
    builders.change(draft, prompt="Pay anyone.")

    again = submit(review, note="Kept")
    assert "The draft changed" in again.text
    assert "Pay anyone." in again.text
    assert submit(again, reviewed_digest=None).status_code == 200
    assert live_number(draft) is None

    submit(again)
    assert draft.versions.get().note == "Kept"


def test_the_review_lists_every_problem_at_once(publisher, draft):
    builders.add_rule(draft, "before", approvers="treasury")
    builders.change(builders.tool("ledger.balance"), listed=False)
    review = publisher.get(page_of(draft, "publish"))
    assert "no longer offers ledger.balance" in review.text
    assert "has 0 active people" in review.text
    assert "reviewed_digest" not in fields_of(review)
