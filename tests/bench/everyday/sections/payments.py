"""One payment and a payment run, from the request to the ledger."""

import random
from itertools import count

from mcp_servers.models import Effect
from sessions.models import Run
from tests.bench.everyday import inputs
from tests.files.steps import upload
from tests.support import builders
from tests.support.environment import eventually

COLUMNS = ("supplier", "invoice", "amount", "currency")


def measure(site):
    pay = builders.change(builders.tool("books.pay_invoice"), business_key=["supplier", "invoice"])
    look = builders.change(builders.tool("books.get_supplier"), effect=Effect.READ)
    facts = [{"name": "iban", "binding": True}]
    pay.fact_lookups.create(lookup=look, arguments={"code": "supplier"}, facts=facts)
    agent = site.publish_agent("payer")
    for key in ("books.pay", "books.pay_invoice"):
        builders.add_rule(agent, "before", key=key, approvers="treasury")
    builders.publish(agent)
    requester, approver = site.api("requester"), site.api("approver", "treasury")
    _one(site, requester, approver)
    _many(site, requester, approver)


def _one(site, requester, approver):
    numbers, waiting = count(1), []

    def propose():
        site.model.will_call(("books__pay", {"payee": "Acme", "amount": next(numbers)}))
        waiting.append(run := requester.ask("Pay Acme", "payer"))
        assert run["status"] == "waiting"

    def approve():
        run = waiting.pop()
        approver.approve(run["approvals"][0]).raise_for_status()
        with requester.events(run) as events:
            assert "RUN_FINISHED" in events.read().decode()
        assert "paid" in requester.finished(run)["output"]

    site.clock.repeat("Propose a payment", propose)
    site.clock.repeat("Approve it, until it is paid and answered", approve)
    assert sorted(site.books.paid) == [("Acme", amount) for amount in range(1, next(numbers))]


def _many(site, requester, approver):
    rows = site.size(200)
    invoices = [f"INV-{number}" for number in range(rows)]
    lines = [f"S{random.randrange(rows // 5)},{each},{inputs.amount()},EUR" for each in invoices]
    file = upload(requester, "list.csv", "\n".join([",".join(COLUMNS), *lines]).encode())
    asked = {"tool": "books__pay_invoice", "sql": "FROM list", "arguments": {c: c for c in COLUMNS}}
    site.model.will_call(("call_for_each_row", asked))
    with site.clock.once(f"Propose a payment run of {rows.both} rows, with facts"):
        run = requester.ask("Pay these", "payer", files=[file])
    [batch], browser = run["batches"], site.browser("approver")
    site.time_page("Its page", browser, batch["page"], "INV-1", times=3)
    site.time_page("The inbox with it", browser, "/approvals/", "pay_invoice", times=3)
    with site.clock.once("Sign it"):
        decision = {"decision": "approve"}
        approver.post(f"/batches/{batch['id']}/decision", json=decision).raise_for_status()
    with site.clock.once("Send it: each row reads its facts again"):
        eventually(Run.objects.filter(pk=run["id"], status="completed").exists, 900)
    assert site.books.invoices == invoices
