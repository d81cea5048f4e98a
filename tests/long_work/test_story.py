"""A rejection that the agent remembers, played in a browser against `serve --demo`."""

import re

from playwright.sync_api import expect

from tests.agents.test_demo import REFUND, URGENT, Demo

REASON = "Two negative bills are unresolved <B-1009, B-1010>"


def signed_in(open_page, demo, username):
    page = open_page(demo)
    page.goto(re.search(rf"(?m)^  {username} \(.*\) +(http\S+)$", demo.output)[1])
    return page


def ask(page, prompt):
    page.goto("/chat/payments/")
    page.get_by_role("button", name=prompt).click()
    return page.locator(".turn")


def open_approval(page):
    page.goto("/approvals/")
    page.locator(".entry-card").click()
    return page.locator("section.card")


def test_a_colleague_and_the_approver_learn_of_an_earlier_rejection(tmp_path, open_page):
    with Demo(tmp_path) as demo:
        requester, colleague, approver = (
            signed_in(open_page, demo, name) for name in ("requester", "colleague", "approver1")
        )
        expect(ask(requester, URGENT)).to_have_attribute("data-status", "waiting")
        card = open_approval(approver)
        expect(card.locator(".cases")).to_have_count(0)
        card.get_by_role("button", name="Reject…").click()
        card.get_by_label("Why, or what should change?").fill(REASON)
        card.get_by_role("button", name="Reject with this reason").click()
        expect(requester.locator(".turn")).to_contain_text("The ledger has confirmed no payment")

        turn = ask(colleague, URGENT)
        expect(turn).to_have_attribute("data-status", "completed")
        expect(turn.locator(".cases")).to_contain_text(REASON)
        expect(turn).to_contain_text("negative bills are still unresolved")
        expect(turn).not_to_contain_text("your read tools")
        expect(turn.locator(".card")).to_have_count(0)

        turn = ask(requester, REFUND)
        turn.get_by_role("button", name="Approve").click()
        expect(turn).to_contain_text("The refund of €2,820.00 is recorded")

        turn = ask(colleague, URGENT)
        expect(turn).to_have_attribute("data-status", "waiting")
        expect(turn).to_contain_text("The negative bills B-1009, B-1010 are settled now")
        card = open_approval(approver)
        expect(card.locator(".cases")).to_contain_text("Meridian Rail")
        expect(card.locator(".cases")).to_contain_text(REASON)
        card.get_by_role("button", name="Approve").click()
        expect(turn).to_contain_text("€8,460.00 paid to Meridian Rail")

        assert demo.rows("SELECT closed_by_id IS NULL FROM agent_sessions_rejectioncase") == [(0,)]
    assert "Traceback" not in demo.output
