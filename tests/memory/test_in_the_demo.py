import re

from playwright.sync_api import expect

from tests.agents.test_demo import Demo


def test_a_user_is_remembered_changes_it_and_deletes_the_conversation(open_page, tmp_path):
    with Demo(tmp_path) as demo:
        page = open_page(demo)
        page.goto(re.search(r"^  requester \(.*\) +(http\S+)$", demo.output, re.MULTILINE)[1])

        def say(text, answer):
            page.goto("/chat/payments/")
            page.get_by_label("Message", exact=True).fill(text)
            page.get_by_label("Send", exact=True).click()
            expect(page.locator('.turn[data-status="completed"]')).to_contain_text(answer)

        say("I prefer amounts in euros", "stand-in")
        picked_up_in = page.url
        say("Remember that I pay the <b>carriers</b> on Fridays", "I will remember")
        page.get_by_role("link", name="Memory", exact=True).click()
        for _ in range(120):
            if page.get_by_text("Picked up").count():
                break
            page.wait_for_timeout(500)
            page.reload()
        habit = page.get_by_role("listitem").filter(has_text="<b>carriers</b>")
        habit.get_by_text("Correct", exact=True).click()
        habit.get_by_role("textbox").fill("I pay on Mondays")
        habit.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Corrected by you")).to_be_visible()
        say("What do you remember about me?", "euros")

        page.goto(picked_up_in)
        page.get_by_role("button", name="Delete", exact=True).click()
        page.get_by_role("button", name="Delete conversation").click()
        expect(page.get_by_text("The conversation was deleted.")).to_be_visible()
        page.get_by_role("link", name="Memory: Payment approval").click()
        expect(page.get_by_role("listitem")).to_have_count(1)
        page.set_viewport_size({"width": 380, "height": 700})

        say("Forget about Mondays", "I have forgotten it")
        page.goto("/chat/payments/memory/")
        page.get_by_role("button", name="Switch off").click()
        expect(page.get_by_text("Nothing is collected or used.")).to_be_visible()
        expect(page.get_by_text("Nothing is remembered.")).to_be_visible()
    assert "Traceback" not in demo.output
