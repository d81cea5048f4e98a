"""Forms, cards and buttons over REST and AG-UI."""

from decimal import Decimal

from config.accounts.models import User
from tests.files.steps import upload
from tests.long_work.test_subagents import hand
from tests.pages.designs import HOST_CARD, PAY_BUTTON, PAYMENT_FORM, publish_page
from tests.privacy.support import signed_in
from tests.support import builders
from tests.support.api import events_of
from tests.support.business import add_kind, grant


def activities(events):
    return [(e["activityType"], e["content"]) for e in events if e["type"] == "ACTIVITY_SNAPSHOT"]


def test_a_buttons_call_meets_the_gate_and_is_sent_once(agent, requester, api, ledger, model):
    builders.add_rule(agent, "before", approvers="treasury")
    approver = api("approver", "treasury")
    publish_page(agent, PAY_BUTTON)

    run = requester.ask("", button="pay_rent", session="s")

    [approval] = run["approvals"]
    assert approval["arguments"]["amount"] == Decimal("1234567890123456.78")
    assert (model.requests, ledger.paid) == ([], [])
    assert requester.approve(approval).status_code == 403
    inbox = signed_in(User.objects.get(username="approver"))
    card = inbox.get(f"/approvals/{approval['id']}/").text
    assert "Pay the rent" in card.partition("Button pressed")[2]
    assert "It gave none" not in card

    model.will_fail(400)
    approver.approve(approval)
    assert requester.finished(run)["status"] == "failed"
    requester.ask("Thanks", session="s")
    assert ["1234567890123456.78" in body for body in ledger.calls] == [True]
    assert requester.messages("s")[0] == ("user", "Pay the rent")


def test_the_page_is_rolled_back_with_its_version(agent, requester, api):
    publish_page(agent, PAY_BUTTON)
    assert len(requester.get("/agents/payments/components").json()["results"]) == 1

    api("publisher", "publishers").post("/agents/payments/rollback", json={"version": 1})

    assert requester.get("/agents/payments/components").json()["results"] == []
    assert requester.post("/agents/payments/runs", json={"button": "pay_rent"}).status_code == 404


def test_an_agui_client_is_asked_for_a_form_and_sends_it(agent, requester, api, model):
    grant(add_kind(), requester.user, "DE01")
    entity = {"name": "entity", "label": "Entity", "type": "object", "object_kind": "entity"}
    publish_page(agent, {**PAYMENT_FORM, "fields": [*PAYMENT_FORM["fields"], entity]})
    model.will_call(("form_payment", {"payee": "Acme"}))

    [(kind, form)] = activities(events_of(requester.agui("Pay Acme")))

    assert (kind, form["name"], form["values"]) == ("form", "payment", {"payee": "Acme"})
    assert form["fields"][-1]["values"] == [{"code": "DE01", "label": "Acme GmbH"}]

    def send(**values):
        filled = {"name": "payment", "values": {"payee": "Acme", **values}}
        return requester.agui("Sent", forwardedProps={"form": filled})

    another = upload(api("colleague"), "secret.txt", b"x")
    for name, value in {
        "amount": 5001,
        "entity": "FR01",
        "invoice": another,
        "payee": 1.5,
        "x": "1",
    }.items():
        assert send(**{name: value}).json()["field"] == f"forwardedProps.form.values.{name}"
    send(amount="12.50", invoice=upload(requester, "bill.txt", b"Due: 12.50"))
    asked = model.requests[-1]["messages"][-1]["content"]
    assert asked.startswith('[Attached file "bill.txt"')
    assert asked.endswith("payment.\n\nPayee: Acme\nAmount: 12.50 EUR\nInvoice: bill.txt")


def test_a_card_follows_its_result_live_replayed_and_from_a_sub_agent(agent, requester, ledger):
    agent.subagents.create(name="payer", description="Asks", prompt="Ask.", tools=["ledger.whoami"])
    under = {**PAY_BUTTON, "area": "conversation", "card": "host"}
    publish_page(agent, HOST_CARD, under)

    response = requester.agui("call whoami {}")

    [(kind, card)] = activities(events_of(response))
    assert (kind, card["buttons"][0]["name"]) == ("card", "pay_rent")
    assert ledger.base_url.removeprefix("http://") in str(card)
    with requester.events({"id": response.headers["X-Run-Id"]}) as replay:
        assert activities(events_of(replay)) == [(kind, card)]
    assert len(activities(events_of(requester.agui(hand("call whoami {}"), thread="t2")))) == 1


def test_a_sub_agent_is_offered_no_form(agent, requester, model):
    agent.subagents.create(name="payer", description="Asks", prompt="Ask.", tools=["ledger.whoami"])
    publish_page(agent, PAYMENT_FORM)

    requester.ask(hand("Say hello"))

    offered = [{tool["function"]["name"] for tool in each["tools"]} for each in model.requests]
    assert ["form_payment" in names for names in offered] == [True, False, True]


def test_a_result_that_waits_for_review_gives_no_card(agent, requester):
    builders.add_rule(agent, "after", key="ledger.whoami", approvers="treasury")
    builders.person("approver", "treasury")
    publish_page(agent, HOST_CARD)

    events = list(events_of(requester.agui("call whoami {}")))

    assert events[-1]["outcome"]["interrupts"][0]["reason"] == "result_review"
    assert activities(events) == []
