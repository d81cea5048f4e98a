import pytest

from agents import reviews
from agents.models import ReviewRequest
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.models import Notice
from mcp_servers.effects import save_tool
from tests.console.forms import fields_of, submit
from tests.console.test_agents import live_number
from tests.support import builders


def ask(client, agent, **fields):
    asked = submit(client.get(page_of(agent, "publish")), **fields)
    review = ReviewRequest.objects.get(state="pending")
    assert asked.url == page_of(review)
    return review


def decide(client, review, action, page=None, **fields):
    values = fields_of(page or client.get(page_of(review))) | fields
    return client.post(page_of(review, action), values, follow=True)


def test_the_publish_tab_puts_what_loosens_ahead_of_the_diff(publisher, draft):
    builders.publish(draft)
    builders.add_rule(draft, "none", ("amount", "lte", 50))
    builders.change(draft, prompt="Pay.\nBe quick.", max_steps=7)

    page = publisher.get(page_of(draft, "publish")).text

    shown = ("may let more through", "Added", "<del>careful</del><ins>quick</ins>", "<ins>7</ins>")
    places = [page.index(text) for text in shown]
    assert places == sorted(places)


def test_an_operator_asks_and_what_was_frozen_goes_live(operator, publisher, draft):
    builders.publish(draft)
    builders.change(draft, prompt="Pay on Fridays.")
    review = ask(operator, draft, note="Weekly run")
    builders.change(draft, prompt="Pay anyone.")

    for tab in ("change", "publish", "versions", "history"):
        assert page_of(review) in operator.get(page_of(draft, tab)).text
    assert page_of(review) in publisher.get("/admin/agents/reviewrequest/").text
    page = publisher.get(page_of(review)).text
    assert ("Fridays" in page, "anyone" in page) == (True, False)
    assert "The draft has changed since" in page
    for action in ("approve", "reject"):
        assert decide(operator, review, action).status_code == 403

    assert "Published as" in decide(publisher, review, "approve").text
    assert draft.versions.get(number=2).snapshot.prompt == "Pay on Fridays."
    assert "This request is closed" in decide(publisher, review, "approve").text
    assert live_number(draft) == 2


def test_the_page_says_why_before_the_click(operator, publisher, draft):
    submit(operator.get(page_of(draft)), requires_review="on")
    page = publisher.get(page_of(draft, "publish"))
    assert "requires a second person" in page.text
    assert "Nobody else has the role" in page.text

    submit(page, only_asks=None)

    assert (live_number(draft), ReviewRequest.objects.get().state) == (None, "pending")


def test_only_editors_and_publishers_ask(sign_in, operator, draft):
    fields = fields_of(operator.get(page_of(draft, "publish")))
    assert sign_in("other", "operators").post(page_of(draft, "publish"), fields).status_code == 403


def test_an_approval_of_an_outdated_comparison_is_refused(operator, publisher, draft):
    review = ask(operator, draft)
    opened = publisher.get(page_of(review))
    builders.publish(builders.change(draft, prompt="Pay nobody."))

    assert "live version changed" in decide(publisher, review, "approve", opened).text
    assert "live version changed" in decide(publisher, review, "approve", compared_with="x").text
    assert live_number(draft) == 1


def test_rejecting_needs_a_reason_and_both_sides_get_mail(operator, publisher, draft, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    for client in (operator, publisher):
        builders.change(client.user, email=f"{client.user.username}@example.com")
    review = ask(operator, draft, note="Ready & checked")
    assert "Say why" in decide(publisher, review, "reject", reason=" ").text

    decide(publisher, review, "reject", reason="No <limit>")

    assert "No &lt;limit&gt;" in operator.get(page_of(review)).text
    asked, rejected = Notice.objects.order_by("pk")
    assert (asked.address, rejected.address) == ("publisher@example.com", "operator@example.com")
    assert rejected.subject == "Rejected: “Publish: Payments”"
    assert "Ready & checked" in asked.body
    assert "No <limit>" in rejected.body
    assert page_of(review) in asked.body


def test_only_the_person_who_asked_withdraws(operator, publisher, draft):
    review = ask(operator, draft)
    assert decide(publisher, review, "withdraw").status_code == 403
    assert "Withdrawn" in decide(operator, review, "withdraw").text
    assert page_of(review) not in operator.get(page_of(draft)).text


def test_a_rollback_that_loosens_waits_for_a_second_publisher(sign_in, publisher, draft):
    builders.publish(draft)
    builders.add_rule(draft, "deny")
    builders.publish(draft)
    second, first_version = sign_in("second", "publishers"), page_of(draft, "versions") + "1/"
    assert "a second person must review it" in publisher.get(first_version).text

    assert "Not rolled back yet" in publisher.post(first_version + "roll-back/", follow=True).text
    assert live_number(draft) == 2

    review = ReviewRequest.objects.get()
    assert "This rule is gone or weaker" in second.get(page_of(review)).text
    decide(second, review, "approve")
    assert live_number(draft) == 1


def test_marking_a_write_as_a_read_is_decided_on_the_same_page(integrator, publisher, draft):
    builders.publish(draft)
    pay = builders.tool("ledger.pay")
    pay.effect = "read"
    save_tool(pay, actor=Caller.of(integrator.user))
    review = ReviewRequest.objects.get()
    assert page_of(draft) in publisher.get(page_of(review)).text

    decide(publisher, review, "approve")

    assert builders.tool("ledger.pay").effect == "read"


@pytest.mark.parametrize("action", ["approve", "reject", "withdraw"])
def test_a_link_decides_nothing(operator, publisher, draft, action):
    review = reviews.request_publish(draft.pk, actor=Caller.of(operator.user))
    assert publisher.get(page_of(review, action)).status_code == 405


def test_the_slug_tells_agents_of_one_name_apart(operator, publisher, draft):
    review = ask(operator, draft)

    for path in (page_of(review), "/admin/agents/reviewrequest/", "/admin/"):
        assert "(payments)" in publisher.get(path).text
