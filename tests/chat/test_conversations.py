"""Searching, renaming, pinning, exporting, and titles."""

import html
import re

from markdown_it import MarkdownIt
from playwright.sync_api import expect

from agents.examples.title_script import title_for
from config.core.models import AuditEntry
from sessions.engine.blocks import append_block
from sessions.models import Run, Session
from sessions.models.run import TitleTask
from tests.chat.test_browser import button, finished, say
from tests.chat.test_pages import send
from tests.inbox.pages import signed_in
from tests.support.api import pay
from tests.support.builders import add_rule, change, person, publish

CARD = "4111 1111 1111 1111"


def talk(client, message, answer="Yes."):
    """A conversation of the chat page that has had its answer. Gives its address."""
    address = send(client, message, f"m{Run.objects.count()}")["HX-Redirect"]
    run = Run.objects.get(status="running")
    append_block(run.session_id, run.pk, "assistant", "a", answer)
    Run.objects.update(status="completed")
    return address


def titles(client, **query):
    page = client.get("/chat/conversations/more", query).text
    return [html.unescape(title) for title in re.findall(r'<a id=[^>]* title="([^"]*)"', page)]


def do_title_jobs():
    for pk in TitleTask.due().values_list("pk", flat=True):
        TitleTask.claim_and_perform(pk)


def test_search_reads_ones_own_titles_and_messages(agent):
    client = signed_in("requester")
    talk(client, "Freight", "Lorem ipsum. " * 20 + "The <b>Überweisung</b> of **100%** is late.")
    talk(client, "查账", "三月份的运费发票已经支付。")
    talk(signed_in("colleague"), "Freight of another")

    for query in ("FREIGHT", "late überweisung", "100%", "%"):
        assert titles(client, q=query) == ["Freight"]
    assert titles(client, q="运费") == ["查账"]
    assert titles(client, q="late 运费") == titles(client, q="_") == []
    found = client.get("/chat/conversations/more", {"q": "überweisung"}).text
    assert "…ipsum. The &lt;b&gt;<mark>Überweisung</mark>&lt;/b&gt; of 100% is late." in found
    assert "at most 10 words" in client.get("/chat/conversations/more", {"q": "a " * 11}).text


def test_pinned_ones_come_first_and_a_title_is_one_line_kept_off_the_record(agent):
    client = signed_in("requester")
    old, _new = talk(client, "Old"), talk(client, "New")

    client.post(f"{old}change", {"title": " Sala\u202eries\n2027 "})
    assert titles(client) == ["New", "Salaries 2027"]
    client.post(f"{old}change", {"pinned": "true"})

    assert titles(client) == ["Salaries 2027", "New"]
    for bad in ({"title": " "}, {"title": "x" * 101}, {"pinned": "maybe"}, {}):
        assert client.post(f"{old}change", bad).status_code == 400
    assert signed_in("colleague").post(f"{old}change", {"title": "Mine"}).status_code == 404
    entries = AuditEntry.objects.filter(action="session.changed").values_list("payload")
    assert len(entries) == 2
    assert "Salaries" not in str(list(entries))


def test_the_model_names_a_conversation_without_seeing_masked_numbers(agent, model):
    publish(change(agent, masking=["card"]))
    client = signed_in("requester")
    talk(client, f"Refund to {CARD}", f"Refunded to {CARD}.")
    client.post(f"{talk(client, 'Renamed')}change", {"title": "My own"})
    model.title = '"Card refund."\n'
    do_title_jobs()

    for model.title in ("", "Far too long. " * 9, "Refund to [MASKED-CARD-1111]"):
        talk(client, "First words")
        do_title_jobs()

    assert titles(client) == [*["First words"] * 3, "My own", "Card refund"]
    assert len(model.title_requests) == 4
    assert "Refund to [MASKED-CARD" in str(model.title_requests[0])
    assert CARD not in str(model.title_requests)
    asked = '{"message": "Why is the bill B-1004 higher than expected?", "files": []}'
    assert title_for(asked) == "Bill B-1004 higher than expected"
    assert title_for('{"message": "Trace a bill.\\n\\nBill: B-1004"}') == "Trace bill"


def test_programs_list_rename_and_pin_and_pay_for_no_title(agent, api, requester):
    requester.ask("About rent", session="a/1")
    requester.ask("About freight", session="b")
    sessions = "/agents/payments/sessions"

    def keys(client=requester, **query):
        return [each["key"] for each in client.get(sessions, params=query).json()["results"]]

    changed = requester.patch(f"{sessions}/a/1", json={"title": "Lease", "pinned": True}).json()

    assert (changed["title"], changed["pinned"]) == ("Lease", True)
    assert keys() == ["b", "a/1"]
    assert keys(pinned=True) == keys(q="lease") == keys(q="rent") == ["a/1"]
    assert requester.patch(f"{sessions}/b", json={"titel": "x"}).status_code == 400
    assert keys(other := api("colleague")) == []
    assert other.get(f"{sessions}/b/export.md").status_code == 404
    assert not TitleTask.objects.exists()


def test_an_export_has_calls_and_signatures_and_nothing_that_is_held_back(
    agent, api, requester, model
):
    approver, markup = api("approver1", "treasury"), "<img src=x> ![a](https://a.example/b)"
    add_rule(agent, "before", approvers="treasury")
    add_rule(agent, "after", key="ledger.balance", approvers="treasury")
    publish(agent)
    for answer in (markup, "```\nopen", "**Fine**"):
        model.will_say(answer)
        requester.ask(f"# {markup}", session="s")
    paying = requester.ask(pay("10.50"), session="s")
    approver.approve(paying["approvals"][0])
    requester.finished(paying)
    requester.ask('call balance {"account": "1001"}', session="s")

    as_json, as_text = (
        requester.get(f"/agents/payments/sessions/s/export.{ending}") for ending in ("json", "md")
    )

    turns = as_json.json()["turns"]
    assert turns[3]["messages"][1]["calls"] == [turns[3]["run"]["approvals"][0]["id"]]
    assert turns[4]["run"]["approvals"][0]["review"] == "pending"
    assert "1200.50" not in as_json.text + as_text.text
    shown = MarkdownIt("commonmark").render(as_text.text)
    assert "<img" not in shown
    for part in ("<strong>Fine</strong>", "<h3>ledger.pay · Done", "Approved: approver1", ":10.50"):
        assert part in shown


def test_managing_conversations_in_the_browser(agent, server, jobs, open_page, model, ledger, api):
    approver = api("approver1", "treasury")
    add_rule(agent, "before", approvers="treasury")
    publish(agent)
    requester, model.title = api("requester"), "<b>Rent</b> in March"
    for number in range(27):
        requester.ask(f"Question {number}.", session="long")
    page = open_page(server, person("requester"))
    page.goto("/chat/payments/")
    head, listed = page.locator("#conversation-head"), page.locator(".listed")

    say(page, "What is the rent?")
    expect(head.get_by_role("heading")).to_have_text("<b>Rent</b> in March")
    model.will_say("Second thoughts")
    button(page, "Regenerate").click()
    expect(page.locator(".answer")).to_have_text(["Second thoughts"])
    finished(page)
    model.title = "<b>Paying</b> Acme"
    button(page, "Edit").click()
    page.get_by_label("Edit your words").fill(pay())
    page.keyboard.press("Enter")
    expect(listed.first.locator(".waits")).to_have_text("Waiting")
    expect(head.get_by_role("heading")).to_have_text("<b>Paying</b> Acme")
    page.get_by_text("Earlier version").click()
    expect(page.locator(".replaced")).to_contain_text("Second thoughts")

    page.get_by_role("searchbox").fill("question 1.")
    expect(listed).to_have_count(1)
    listed.get_by_role("link").click()
    expect(page.locator(".is-found").get_by_text("Question 1.", exact=True)).to_be_in_viewport()
    page.get_by_role("searchbox").fill("")
    button(page, "Edit").last.click()
    requester.ask("From another tab", session="long")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.evaluate("dispatchEvent(new Event('focus'))")
    button(page, "Send again").click()
    expect(page.locator(".editing")).to_contain_text("This conversation has changed")
    assert not any(url.endswith(page.get_attribute("#turns", "data-last")) for url in asked)
    button(page.locator(".editing"), "Cancel").click()
    expect(listed.locator(".waits")).to_have_count(1)
    approver.approve(approver.get("/approvals").json()["results"][0])
    expect(listed.locator(".waits")).to_have_count(0)

    button(head, "Rename").click()
    page.keyboard.type("Quiz")
    page.keyboard.press("Enter")
    expect(page).to_have_title("Quiz · Countersign")
    button(head, "Pin").click()
    expect(button(head, "Pin")).to_have_attribute("aria-pressed", "true")
    expect(listed.locator(".name")).to_have_text(["Quiz", "<b>Paying</b> Acme"])
    button(listed.last, "Options").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as Markdown").click()
    assert download.value.suggested_filename == "bpayingb-acme.md"
    requester.finished({"id": Run.objects.latest("started_at").pk})
    button(listed.last, "Options").click()
    button(page.locator("#conversation-menu"), "Delete").click()
    button(page, "Delete conversation").click()

    expect(listed.locator(".name")).to_have_text(["Quiz"])
    assert Session.objects.get(deleted_at=None).key == "long"
    assert ledger.paid == [("Acme", 100)]
