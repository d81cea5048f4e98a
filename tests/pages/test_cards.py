import io
import re
from decimal import Decimal

import openpyxl
import pytest
from asgiref.sync import async_to_sync
from django.urls import reverse

from agents.pages.card_html import card_html
from agents.pages.card_samples import sample_card
from agents.pages.cards import fill_card
from agents.pages.components import ApprovalLayout
from agents.pages.editing import set_components
from config.core import exact_json
from mcp_servers.result_data import data_in
from sessions.approvals.layouts import designed_page_of
from sessions.models import ToolCall
from sessions.pages.cards import cards_of, result_of
from sessions.pages.preview import layout_preview_html
from tests.pages.ledger_cards import COLUMNS, agent_with_cards, card
from tests.support.builders import person, publish

MARKUP = "<img src=x onerror=alert(1)>"


def filled(text, view="table", **fields):
    return fill_card(card(view, **fields), data_in(text)[0])


def amounts(*values):
    return exact_json.dumps([{"account": "a", "amount": value} for value in values])


def words_of(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())


def test_figures_keep_every_digit():
    shown = filled(
        '[{"account": "000123", "amount": 123456789012345678901234567890.1},'
        ' {"account": 6222020200112233445, "amount": "0.205"}, {"account": null, "amount": -3}]'
    ).as_json()

    assert [[cell["text"] for cell in row] for row in shown["rows"]] == [
        ["000123", "123,456,789,012,345,678,901,234,567,890.10"],
        ["6222020200112233445", "0.205"],
        ["\N{EN DASH}", "-3.00"],
    ]
    assert shown["totals"][1]["value"] == "123456789012345678901234567887.305"
    assert shown["problems"] == []


def test_a_total_is_of_all_rows_and_says_when_the_tool_gave_only_some():
    rows = amounts(*[Decimal("0.1")] * 2000, None)
    whole = words_of(card_html(filled(rows)))
    cut = words_of(card_html(filled(f'{{"is_cut": true, "rows": {rows}}}', path="rows")))

    assert "Total 200.00" in whole
    assert "The first 100 of 2,001 rows" in whole
    assert "empty in 1 row" in whole
    assert "Partial total 200.00" in cut
    assert "only a part" in cut


@pytest.mark.parametrize(
    ("text", "path", "said"),
    [
        (amounts(*[1] * 200, "1,5"), "", "not a plain number in 1 row"),
        (amounts(1, True, "NaN"), "", "not a plain number in 2 rows"),
        ('[{"account": "a", "amount": 1}, {"account": "b"}]', "", "missing from 1 row"),
        ('[{"amount": 1, "currency": "EUR"}, {"amount": 1, "currency": "JPY"}]', "", "EUR, JPY"),
        ('{"lines": []}', "rows", "has no “rows”"),
        ('{"rows": 5}', "rows", "no list of rows"),
        ("The period is closed", "", "no list of rows"),
        ('{"amount": 1}\n{"amount": 2}\n{"amou', "", "no list of rows"),
    ],
)
def test_a_card_says_what_is_wrong_and_gives_no_total(text, path, said):
    shown = filled(text, path=path)

    assert said in words_of(card_html(shown))
    assert not any(total and total.value for total in shown.totals)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n "a": 1.10\n}\n{\n "a": 2\n}', ""),
        ('Found two.\n[{"a": 1.10}, {"a": 2}]\n[Link: x <y>]', "Found two. [Link: x <y>]"),
        ('{"n": 2}\n[The result as structured data:]\n[{"a":1.10},{"a":2}]', ""),
    ],
)
def test_data_is_found_in_each_form_that_servers_send(text, words):
    data, around = data_in(text)

    assert (exact_json.dumps(data), " ".join(around.split())) == ('[{"a":1.10},{"a":2}]', words)


def test_fields_and_a_status():
    statuses = [{"value": "paid", "label": "Settled", "tone": "good"}]
    fields = filled('{"rows": [{"account": "007"}]}', "fields", path="rows")
    known = filled('{"state": "PAID"}', "status", path="state", statuses=statuses, columns=[])
    other = filled("on hold", "status", statuses=statuses, columns=[])

    assert "Account 007 Amount not in the result" in words_of(card_html(fields))
    assert known.as_json()["status"] == {"value": "PAID", "label": "Settled", "tone": "good"}
    assert (other.status.label, other.status.tone) == ("on hold", "plain")


def test_bars_grow_from_zero_and_a_line_breaks_where_a_figure_is_missing():
    bars = card_html(filled(amounts(30, 0, -20), "bar"))
    line = card_html(filled(amounts(1, 2, "n/a", 4), "line"))

    assert re.findall(r"M[\d.]+ ([\d.]+)v(-?[\d.]+)", bars) == [
        ("600.0", "-600.0"),
        ("600.0", "400.0"),
    ]
    assert 'd="M125.0 750.0L375.0 500.0h0M875.0 0.0h0"' in line
    assert "n/a not a number" in words_of(line)
    for values in ([0], [5], [-1, -2], [10**40, Decimal("1e-30")], range(1000)):
        assert "<svg" in card_html(filled(amounts(*values), "line"))


@pytest.mark.parametrize("view", ["fields", "table", "status", "bar", "line"])
def test_markup_stays_text_and_a_sample_says_that_it_is_one(view):
    columns = [column | {"label": MARKUP} for column in COLUMNS]
    path = "0.account" if view == "status" else ""
    designed = card(view, title=MARKUP, columns=columns, path=path)
    rows = [{"account": MARKUP, "amount": 1}] * (1 if view == "fields" else 3)

    html, sample = card_html(fill_card(designed, rows)), sample_card(designed)

    assert "<img" not in html
    assert html.count("&lt;img") >= 3
    assert not sample.problems
    assert "Sample figures" in card_html(sample)


async def _content(response):
    return b"".join([chunk async for chunk in response.streaming_content])


def test_cards_come_from_the_whole_result_once_it_is_released(
    requester, api, model, ledger, client
):
    agent_with_cards(model, ledger)

    def call_for(count):
        model.will_call(("ledger__bills", {"count": count}))
        return ToolCall.objects.get(run=requester.ask("Show the bills")["id"])

    def download(call, name="requester"):
        client.force_login(person(name), "config.accounts.roles.RoleBackend")
        return client.get(reverse("page-card-download", args=[call.pk, "bills"]))

    long, one, none, held = map(call_for, (1500, 1, 0, 7))
    page = designed_page_of(long.run)

    assert cards_of(long, page)[0].totals[1].text == "15,075.00"
    assert [cards_of(call, page)[0].row_count for call in (one, none)] == [1, 0]
    assert not cards_of(none, page)[0].problems
    book = openpyxl.load_workbook(io.BytesIO(async_to_sync(_content)(download(long))))
    lines = list(book.active.values)
    assert (len(lines), lines[:2]) == (1501, [("Account", "Amount"), ("0000", 10.05)])
    assert download(long, "approver").status_code == 404

    assert (cards_of(held, page), result_of(held), download(held).status_code) == ([], None, 404)
    withheld = call_for(7)
    api("approver").approve({"id": str(held.pk)})
    api("approver").reject({"id": str(withheld.pk)})
    for call in (held, withheld):
        call.refresh_from_db()
    assert (len(cards_of(held, page)), cards_of(withheld, page)) == (1, [])


def test_a_layout_labels_and_orders_and_hides_nothing(agent, requester, model, client):
    arguments = [{"name": "amount", "label": MARKUP}, {"name": "account", "label": "Not given"}]
    layout = ApprovalLayout(name="pay", title="Payment", tool="ledger.pay", arguments=arguments)
    set_components(agent, [layout])
    publish(agent)
    payment = ("ledger__pay", {"payee": "Acme", "memo": "rent", "amount": 12.5})
    model.will_call(payment)
    single = ToolCall.objects.get(run=requester.ask("Pay")["id"])
    model.will_call(payment, ("ledger__pay", {"payee": "Bolt", "amount": 1}))
    batch = ToolCall.objects.filter(run=requester.ask("Pay both")["id"])[0]
    set_components(agent, [])
    publish(agent)
    client.force_login(person("requester"), "config.accounts.roles.RoleBackend")

    def seen(name, *args):
        return words_of(client.get(reverse(name, args=args)).text)

    label = "&lt;img src=x onerror=alert(1)&gt;"
    chat = seen("chat-conversation", "payments", single.run.session_id)
    for text in (chat, seen("approval-page", single.pk), seen("inbox")):
        assert "Payment ledger.pay" in text
        assert f"{label} amount 12.5 payee Acme memo rent" in text
        assert "Not given" not in text
    assert "2 \N{MULTIPLICATION SIGN} Payment ledger.pay" in seen("inbox")
    table = seen("batch-page", batch.turn)
    assert "2 \N{MULTIPLICATION SIGN} Payment ledger.pay" in table
    assert f"Call {label} amount payee memo State" in table
    schema = {"properties": {"payee": {}, "amount": {}}}
    assert f"{label} amount … payee …" in words_of(layout_preview_html(layout, schema))
