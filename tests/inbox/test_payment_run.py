"""Month end, in a browser: 300 invoices from a sheet are paid through an ERP that has no MCP."""

from collections import Counter
from decimal import Decimal
from typing import NamedTuple

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from mcp_servers.connectors.rest.importing import import_openapi
from mcp_servers.connectors.sql.authoring import save_sql_tool
from mcp_servers.connectors.sql.definitions import SqlTool
from mcp_servers.models import McpServer
from sessions.models import ToolCall
from tests.files.steps import cells_of, workbook
from tests.files.test_browser import choose
from tests.inbox.test_browser import button
from tests.support import builders
from tests.support.builders import TRUSTED, person
from tests.support.erp import OPENAPI, Erp

SLOWLY = 180_000
COLUMNS = ("supplier", "invoice", "amount", "currency")


class Invoice(NamedTuple):
    supplier: str
    invoice: str
    amount: Decimal
    currency: str


SHEET = {
    row: Invoice(
        f"S{row % 12}",
        f"INV-{row:04}",
        Decimal(row * 7919 % 400_000 + 1) / 100,
        "EUR" if row % 5 else "USD",
    )
    for row in range(2, 302)
}
"""By the row's number in the file, below its heading."""
LEFT_OUT = (5, 77, 250)
BOOKED_UNANSWERED, LOST_ON_THE_WAY = 120, 201


def totals(rows):
    sums = Counter()
    for row in rows:
        sums[SHEET[row].currency] += SHEET[row].amount
    return dict(sums)


def expect_totals(place, rows):
    figures = place.locator(".totals .figure")
    expect(figures).to_have_count(len(totals(rows)))
    shown = [text.replace(",", "").split() for text in figures.all_inner_texts()]
    assert {currency: Decimal(amount) for amount, currency in shown} == totals(rows)


@pytest.fixture
def erp(erp_postgres):
    with Erp(erp_postgres) as running:
        for number in range(12):
            running.add_supplier(f"S{number}", f"Supplier {number} GmbH", f"DE89 3704 {number:04}")
        yield running


@pytest.fixture
def payables(server, erp, model):
    """What an integrator and an operator set up, none of it code."""
    api = McpServer.objects.create(name="erp", transport="rest", url=erp.base_url)
    import_openapi(api, OPENAPI, actor=TRUSTED)
    replica = McpServer.objects.create(
        name="replica", transport="sql", url=erp.database.url, token=erp.database.password
    )
    statement = "SELECT name, iban FROM suppliers WHERE code = :code"
    query = SqlTool(name="supplier", parameters=[{"name": "code"}], statement=statement)
    save_sql_tool(replica, query, actor=TRUSTED)
    pay = builders.change(builders.tool("erp.pay_invoice"), business_key=["invoice", "supplier"])
    pay.fact_lookups.create(
        lookup=builders.tool("replica.supplier"),
        arguments={"code": "supplier"},
        facts=[
            {"name": "name", "label": "Supplier"},
            {"name": "iban", "label": "Bank account", "binding": True},
        ],
    )
    agent = builders.draft_agent(builders.add_model(model.api_base), api)
    approvers = [person(f"approver{number}", "treasury") for number in (1, 2)]
    large = ("@batch.total.amount", "gt", 100_000)
    builders.add_rule(agent, "before", large, key=pay.key, approvers="treasury", quorum=2)
    builders.publish(agent)
    return approvers


def upload_the_list(chat, model):
    lines = [line._replace(amount=float(line.amount)) for line in SHEET.values()]
    asked = {
        "tool": "erp__pay_invoice",
        "sql": "SELECT source_row, supplier, invoice, amount, currency FROM month_end",
        "arguments": {name: name for name in COLUMNS},
    }
    model.will_call(("call_for_each_row", asked), saying="I will pay each invoice on the list.")
    chat.goto("/chat/payments/")
    choose(chat, ("month_end.xlsx", workbook(Invoices=[COLUMNS, *lines])))
    expect(chat.locator("[data-state=ready]")).to_have_count(1)
    chat.get_by_role("textbox", name="Message").fill("Pay the month-end list")
    button(chat, "Send").click()
    expect(chat.locator(".card")).to_contain_text("300 \N{MULTIPLICATION SIGN} erp.pay_invoice")
    expect_totals(chat.locator(".card"), SHEET)


def open_the_batch(page):
    page.goto("/approvals/")
    page.get_by_role("link", name="erp.pay_invoice").click()
    expect(page.locator("tbody tr")).to_have_count(100)


def leave_out(page, rows):
    """They are on different pages, and the ticks are kept from one to the next."""
    for row in rows:
        while not page.get_by_label(f"Select row {row}", exact=True).count():
            with page.expect_navigation():
                page.get_by_role("link", name="Next").click()
        page.get_by_label(f"Select row {row}", exact=True).check()
    expect(page.locator("#selection")).to_contain_text(f"{len(rows)} selected")
    expect(page.locator("#approve-all")).to_be_hidden()
    button(page, "Leave out…").click()
    page.get_by_label("Why, or what should change?").fill("Goods not received")
    expect_totals(page.get_by_role("dialog"), rows)
    button(page, "Leave out with this reason").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"You left out {len(rows)} rows")
    button(page, "Close").click()


def sign_for(page, rows):
    button(page, f"Approve all {len(rows)}…").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"Approve {len(rows)} calls?")
    expect_totals(page.get_by_role("dialog"), rows)
    button(page, "Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"You approved {len(rows)} calls")
    button(page, "Close").click()


def crash_while_sending(server, erp):
    assert erp.is_stalled.wait(SLOWLY / 1000)
    erp.is_stalled.clear()
    server.restart()


def record_what_the_erp_has(page, erp, row):
    page.get_by_role("link", name="Outcome unknown").click()
    page.locator("tr", has_text=SHEET[row].invoice).get_by_text("Record what happened").click()
    happened = erp.has_booked(page.locator(".copyable").inner_text())
    page.get_by_label("What did you check?").fill("Looked for its key in the ERP")
    button(page, "It happened" if happened else "It did not happen").click()
    expect(page.locator(".card .badge")).to_have_text("Done" if happened else "Failed")
    page.get_by_role("link", name=f"Row {row} of a batch").click()


@pytest.mark.database
@pytest.mark.long
@pytest.mark.timeout(600)
def test_300_invoices_are_paid_once_through_two_crashes(payables, server, erp, model, open_page):
    chat = open_page(server, person("requester"))
    first, second = (open_page(server, approver) for approver in payables)
    signed = [row for row in SHEET if row not in LEFT_OUT]
    paid = [row for row in signed if row != LOST_ON_THE_WAY]
    erp.stalls_after_booking = SHEET[BOOKED_UNANSWERED].invoice
    erp.stalls_before_booking = SHEET[LOST_ON_THE_WAY].invoice

    upload_the_list(chat, model)
    open_the_batch(first)
    expect(first.locator("tbody tr").first).to_contain_text("Supplier 2 GmbH")
    expect(first.locator("#overview")).to_contain_text("2 of treasury")
    leave_out(first, LEFT_OUT)
    sign_for(first, signed)
    assert erp.received == []
    open_the_batch(second)
    sign_for(second, signed)

    crash_while_sending(server, erp)
    crash_while_sending(server, erp)
    expect(second.locator("#overview")).to_contain_text("Done · 295", timeout=SLOWLY)
    expect(chat.locator(".card")).to_contain_text("297 of 297 sent")
    # Nobody may record that a call did not happen while it could still be on its way.
    ToolCall.objects.filter(state="unknown").update(send_deadline=timezone.now())
    for row in (BOOKED_UNANSWERED, LOST_ON_THE_WAY):
        record_what_the_erp_has(second, erp, row)

    expect(chat.locator(".answer").last).to_contain_text("Done: 296")
    assert erp.received == [SHEET[row].invoice for row in signed]
    assert erp.invoices_paid() == [SHEET[row].invoice for row in paid]
    assert erp.totals() == totals(paid)
    expect(chat.locator(".card")).to_contain_text("Without 4 calls that did not go through.")
    expect_totals(chat.locator(".card"), paid)

    with second.expect_download() as download:
        second.get_by_role("link", name="XLSX").click()
    heading, *lines = (
        [cell.value for cell in line] for line in cells_of(download.value.path().read_bytes())
    )
    states = {line[0]: line[heading.index("state")] for line in lines}
    assert states == {
        **dict.fromkeys(paid, "Done"),
        **dict.fromkeys(LEFT_OUT, "Rejected"),
        LOST_ON_THE_WAY: "Failed",
    }

    # The same list again. What was paid is a duplicate. What was not is open for a new decision.
    upload_the_list(chat, model)
    open_the_batch(first)
    expect(first.locator("#show-duplicates")).to_have_text("Duplicates · 296")
    expect(first.locator("tr", has_text=SHEET[5].invoice)).to_contain_text("Rejected before")
    button(first, "Approve 4 of 300…").click()
    expect(first.get_by_role("dialog")).to_contain_text("296 duplicates are held back")
    expect(first.get_by_role("dialog")).to_contain_text("3 writes that were rejected before")
    expect_totals(first.get_by_role("dialog"), [*LEFT_OUT, LOST_ON_THE_WAY])
    button(first, "Go back").click()
    leave_out(first, sorted([*LEFT_OUT, LOST_ON_THE_WAY]))
    expect(button(first, "Leave out all 296…")).to_be_visible()
    expect(first.locator("#approve-all")).to_have_count(0)

    open_the_batch(second)
    second.get_by_label("Select all on this page").check()
    button(second, "Approve…").click()
    expect(second.get_by_role("dialog")).to_contain_text("None of these can be approved together")
    expect(button(second, "Approve")).to_have_count(0)

    button(first, "Leave out all 296…").click()
    first.get_by_label("Why, or what should change?").fill("Paid already")
    button(first, "Leave out with this reason").click()
    expect(chat.locator(".answer").last).to_contain_text("Rejected: 300")
    assert len(erp.received) == len(signed)
    assert erp.totals() == totals(paid)
