from playwright.sync_api import expect

from sessions.models import Signature, ToolCall
from tests.inbox.pages import batch_of
from tests.support.api import pay
from tests.support.builders import person

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]


def test_two_approvers_sign_on_another_server_and_the_chat_finishes_by_itself(
    approvers, server, second_server, ledger, open_page
):
    chat = open_page(server, person("requester"))
    chat.goto("/chat/payments/")
    chat.get_by_role("textbox", name="Message").fill(pay(20_000))
    button(chat, "Send").click()
    expect(chat.locator(".card")).to_contain_text("2 of treasury")
    expect(button(chat, "Approve")).to_have_count(0)

    for approver, device in zip(approvers, (PHONE, {}), strict=True):
        assert ledger.paid == []
        page = open_page(second_server, approver, **device)
        page.goto("/chat/")
        page.get_by_role("link", name="Approvals 1").click()
        page.get_by_role("link", name="ledger.pay").click()
        button(page, "Approve").click()
        expect(chat.locator(".card")).to_contain_text(approver.username)

    expect(chat.locator(".answer")).to_have_text("The tool said: paid 20000 to Acme, receipt 1")
    assert ledger.paid == [("Acme", 20_000)]


def test_a_mailed_link_leads_through_sign_in_to_the_batch(approvers, propose, server, open_page):
    calls, page = propose(1, 2), open_page(server)
    approvers[0].set_password("a long enough phrase")
    approvers[0].save()

    page.goto(batch_of(calls))
    page.locator("[name=username]").fill("approver1")
    page.locator("[name=password]").fill("a long enough phrase")
    page.keyboard.press("Enter")

    expect(page.locator("tbody tr")).to_have_count(2)
    assert not Signature.objects.exists()


def test_the_list_and_badge_update_and_nothing_moves(approvers, propose, server, open_page, api):
    page = open_page(server, approvers[0])
    page.goto("/approvals/")
    first, second = propose(1), propose(2)
    entries = page.locator(".entry-card")
    expect(entries).to_have_count(2)
    expect(page.locator("#waiting-count")).to_have_text("2")
    place = entries.last.bounding_box()

    api("approver2").reject({"id": first[0].pk})

    expect(page.locator(f"#entry-{first[0].turn}[data-gone]")).to_be_visible()
    expect(page.locator("#waiting-count")).to_have_text("1")
    assert page.locator(f"#open-{second[0].turn}").bounding_box() == place


def test_a_history_shows_new_entries_when_asked_and_polls_without_a_stream(
    approvers, propose, server, open_page
):
    propose(1)
    page = open_page(server, approvers[0])
    page.route("**/approvals/changes", lambda route: route.abort())
    page.clock.install()
    page.goto("/approvals/?tab=all")
    propose(2)

    page.clock.fast_forward(20_000)

    expect(button(page, "Show what is new")).to_be_visible()
    expect(page.locator(".entry-card .number")).to_have_text(["1"])
    button(page, "Show what is new").click()
    expect(page.locator(".entry-card .number")).to_have_text(["2", "1"])


def test_a_reason_being_typed_survives_updates(approvers, propose, server, open_page, api):
    [call], page = propose(20_000), open_page(server, approvers[0])
    page.goto(f"/approvals/{call.pk}/")
    button(page, "Reject…").click()
    page.keyboard.type("Wrong ")

    api("approver2").approve({"id": call.pk})
    expect(page.locator(".signature")).to_contain_text("approver2")
    page.keyboard.type("account")
    api("requester").post(f"/approvals/{call.pk}/withdraw")

    expect(page.locator(".card .badge")).to_have_text("Withdrawn")
    expect(page.get_by_label("Why, or what should change?")).to_have_value("Wrong account")


def test_ticks_survive_updates_and_a_late_call_is_not_signed(
    approvers, propose, server, open_page, api
):
    *shown, late = calls = propose(20_000.1, 20_000.2, 20_000.3, 50_000)
    ToolCall.objects.filter(pk=late.pk).update(asked_at=None)
    page = open_page(server, approvers[0], **PHONE)
    page.goto(batch_of(calls))
    page.get_by_label("Select all").check()
    page.get_by_label("Select call 3").uncheck()
    expect(page.locator("#selection")).to_contain_text("40,000.3")

    ToolCall.objects.filter(pk=late.pk).update(asked_at=late.asked_at)
    api("approver2").approve({"id": shown[0].pk})
    expect(page.locator(".signature")).to_contain_text("approver2")
    expect(page.get_by_label("Select call 4")).not_to_be_checked()
    button(page, "Approve…").click()
    expect(page.get_by_role("dialog")).to_contain_text("40,000.3")
    button(page, "Approve").click()

    expect(page.get_by_role("dialog")).to_contain_text("You approved 2 calls")
    signed = Signature.objects.filter(user=approvers[0]).values_list("call", flat=True)
    assert list(signed) == [shown[0].pk, shown[1].pk]
    button(page, "Close").click()
    expect(page.locator("tbody .badge").first).to_have_text("Done")


def test_a_batch_is_rejected_by_keyboard(approvers, propose, server, open_page, requester):
    calls, page = propose(1, 2), open_page(server, approvers[0])
    page.goto(batch_of(calls))

    page.get_by_label("Select all").focus()
    for key in ("Space", "Tab", "Enter"):
        page.keyboard.press(key)
    button(page, "Reject…").press("Enter")
    expect(page.get_by_label("Why, or what should change?")).to_be_focused()
    page.keyboard.type("Next month")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    assert requester.finished({"id": calls[0].run_id})["output"].count("Next month") == 2


def test_markup_stays_text_and_long_values_fit_a_phone(approvers, propose, server, open_page):
    markup = f"<img src=x onerror=alert(1)>{'W' * 200}"
    [single] = propose(1, memo=markup, request=markup)
    page = open_page(server, approvers[0], **PHONE)

    for address in (
        "/approvals/",
        f"/approvals/{single.pk}/",
        batch_of(propose(2, 3, memo=markup)),
    ):
        page.goto(address)
        expect(page.locator("bdi", has_text=markup).first).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)
        assert fits_the_screen(page)
