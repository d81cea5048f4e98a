"""The designer in a browser, on the demo."""

import re

import pytest
from playwright.sync_api import expect

from tests.agents.test_demo import Demo, visiting
from tests.support import builders
from tests.support.axe import serious_violations

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.timeout(400)


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    demo = Demo(tmp_path_factory.mktemp("demo"))
    with visiting(demo, "admin") as [admin]:
        yield demo, admin


def sign_in(open_page, demo, username, device):
    page = open_page(demo, **device)
    page.goto(re.search(rf"^ +{username} \(.*?(http\S+)", demo.output, re.MULTILINE)[1])
    return page


def replace_page(admin, slug, components):
    path, headers = f"/agents/{slug}/page", {"If-Match": "*"}
    admin.put(path, json={"page": components}, headers=headers).raise_for_status()


def id_of(demo, slug):
    return demo.rows(f"SELECT id FROM ac_agent_config WHERE slug = '{slug}'")[0][0]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Designer:
    def __init__(self, page, agent_id):
        page.goto(f"/admin/agents/agent/{agent_id}/page/")
        self.page, self.preview = page, page.frame_locator("#preview iframe:not(.ds-loading)")
        self.settings = page.get_by_role("region", name="Settings")
        self.announced = page.locator("#announcer")

    def setting(self, label):
        return self.settings.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def tile(self, name):
        return self.page.locator("#palette").get_by_role("button", name=name, exact=True)

    def grip(self, name):
        return self.button(f"Move “{name}”")

    def area(self, name):
        return self.page.get_by_role("list", name=name, exact=True)

    def expect_order(self, list_name, *names):
        expect(self.area(list_name).locator("[data-label]")).to_have_text(list(names))

    def drag(self, source, onto):
        """With the mouse, to the upper edge of `onto`."""
        self.expect_checked()
        source.hover()
        self.page.mouse.down()
        self.page.mouse.move(middle(onto)[0], onto.bounding_box()["y"] + 3, steps=4)
        self.page.mouse.up()

    def drag_by_touch(self, source, onto):
        self.expect_checked()
        source.scroll_into_view_if_needed()
        session = self.page.context.new_cdp_session(self.page)
        (x, y), end = middle(source), onto.bounding_box()["y"] + 3
        for kind, heights in [("Start", [y]), ("Move", [y - 20]), ("Move", [end]), ("End", [])]:
            points = [{"x": x, "y": height} for height in heights]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )

    def expect_checked(self):
        """The server's answer adds and removes notes, which moves what lies below them."""
        expect(self.page.locator("#preview")).to_have_attribute("aria-busy", "false")

    def expect_accessible(self):
        self.expect_checked()
        assert serious_violations(self.page) == []

    def save(self):
        self.button("Save").click()
        expect(self.page.get_by_text("Saved in the draft.")).to_be_visible()


def build_form(designer):
    designer.drag(designer.tile("Form"), designer.grip("Starter prompts"))
    designer.page.keyboard.type("Trace a bill")
    designer.setting("Label").fill("Tolerance")
    designer.setting("Type").select_option("Money")
    designer.setting("Currency").fill("EUR")
    designer.setting("Highest amount").fill("lots")
    expect(designer.setting("Highest amount")).to_have_accessible_description(re.compile("amount"))
    designer.expect_accessible()
    designer.setting("Highest amount").fill("5000")
    designer.button("Add a field").click()
    designer.page.keyboard.type("Bill")
    designer.setting("Type").select_option("Choice")
    designer.setting("Choices").fill("B-1003\nB-1004")
    designer.setting("Required").check()
    designer.grip("Bill").press("ArrowUp")
    expect(designer.announced).to_have_text("“Bill” is now 1 of 2 in Fields.")
    designer.setting("Words on its button").fill("Trace")
    expect(designer.setting("Short name")).to_have_value("trace_a_bill")


def build_cards(designer):
    designer.drag(designer.tile("Table"), designer.area("Conversation"))
    designer.setting("Title").fill("Line by line")
    designer.setting("Tool").select_option("ledger.trace_bill")
    expect(designer.settings).to_contain_text("from your playground")
    for label in ("Billed", "Agreed", "Difference", "Charge"):
        designer.button(f"Add {label}").click()
    designer.drag(designer.grip("Charge"), designer.grip("Billed"))
    designer.expect_order("Columns", "Charge", "Billed", "Agreed", "Difference")
    for label in ("Billed", "Agreed", "Difference"):
        designer.button(f"{label} Money").click()
        designer.setting("Show its total").check()
    expect(designer.preview.locator("tfoot")).to_contain_text("1,230.00")

    designer.tile("Bar chart").press("Enter")
    designer.page.keyboard.type("Billed and agreed")
    designer.setting("Tool").select_option("ledger.trace_bill")
    for label in ("Charge", "Billed", "Agreed"):
        designer.button(f"Add {label}").press("Enter")
    designer.expect_accessible()


def build_button(designer):
    designer.tile("Button").press("Enter")
    designer.page.keyboard.type("Draft a dispute letter")
    designer.setting("Prompt").fill("Draft a letter that disputes the bill that you traced last")
    designer.grip("Draft a dispute letter").focus()
    for _ in range(3):
        designer.page.keyboard.press("ArrowDown")
    expect(designer.announced).to_contain_text("is now 1 of 3 in Conversation.")
    expect(designer.setting("Under the card")).to_have_value("billed_and_agreed")


def test_the_cost_tracing_page_is_built_published_and_used(company, open_page):
    demo, admin = company
    replace_page(admin, "cost-tracing", [])
    admin.post("/agents/cost-tracing/publish", json={}).raise_for_status()
    page = sign_in(open_page, demo, "admin", DESKTOP)
    Designer(page, id_of(demo, "cost-tracing")).expect_order("Welcome", "Starter prompts")
    page.get_by_role("link", name="Test", exact=True).click()
    page.wait_for_url("**/playground/")
    page.get_by_role("textbox", name="Message").fill("Why is the bill B-1004 higher than expected?")
    page.keyboard.press("Enter")
    expect(page.get_by_text("above the rate card")).to_be_visible()

    designer = Designer(page, id_of(demo, "cost-tracing"))
    build_form(designer)
    build_cards(designer)
    build_button(designer)
    designer.save()
    page.get_by_role("link", name="Review and publish").click()
    expect(page.get_by_text("Form “Trace a bill”").first).to_be_visible()
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Live v3")).to_be_visible()
    page.close()

    for device in (DESKTOP, PHONE):
        chat = sign_in(open_page, demo, "requester", device)
        chat.goto("/chat/cost-tracing/")
        form = chat.get_by_role("form", name="Trace a bill")
        form.get_by_label("Bill").select_option("B-1004")
        form.get_by_label("Tolerance").fill("50")
        form.get_by_role("button", name="Trace").click()
        totals = chat.locator("[data-card=line_by_line] tfoot td")
        expect(totals).to_have_text(["17,316.60", "16,086.60", "1,230.00"])
        expect(chat.locator("[data-card=billed_and_agreed][data-view=bar]")).to_be_visible()
        expect(chat.locator("#turns [data-status=completed]")).to_be_attached()
        assert chat.evaluate("document.documentElement.scrollWidth <= innerWidth")
        chat.get_by_role("button", name="Draft a dispute letter").click()
        expect(chat.get_by_text("Here is a draft")).to_be_visible()
        chat.close()


def test_on_a_phone_nothing_that_was_made_is_lost(company, open_page):
    demo, admin = company
    note = {"kind": "text", "name": "note", "title": MARKUP, "text": "Ours"}
    replace_page(admin, "payments", [note])
    page = sign_in(open_page, demo, "admin", PHONE | {"color_scheme": "dark"})
    designer = Designer(page, id_of(demo, "payments"))

    designer.drag_by_touch(designer.grip("Starter prompts"), designer.grip(MARKUP))
    designer.expect_order("Welcome", "Starter prompts", MARKUP)
    designer.button("Undo").click()
    designer.expect_order("Welcome", MARKUP, "Starter prompts")
    expect(page.get_by_text("Unsaved changes")).to_have_count(0)

    designer.tile("Approval").click()
    designer.button("Save").click()
    expect(designer.setting("Tool")).to_be_focused()
    designer.setting("Tool").select_option("ledger.pay_bill")
    designer.grip("amount").press("ArrowUp")
    designer.expect_order("Arguments", "bill", "amount", "supplier")
    designer.button("Remove").first.click()
    page.keyboard.press("Control+z")
    designer.tile("Button").click()
    designer.setting("What it does").select_option("Calls a tool")
    designer.setting("Tool").select_option("ledger.get_bill")
    designer.setting("bill").fill("0012345678901234567890")

    with page.expect_event("dialog") as leaving:
        page.evaluate("setTimeout(() => location.reload())")
    leaving.value.dismiss()

    replace_page(admin, "payments", [note | {"text": "Theirs"}])
    designer.button("Save").click()
    expect(page.locator("#notice ins")).to_have_text("Theirs")
    expect(designer.preview.get_by_role("heading", name=MARKUP)).to_be_visible()
    expect(page.locator("#designer img")).to_have_count(0)
    designer.expect_accessible()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    designer.save()
    saved = {each["kind"]: each for each in admin.get("/agents/payments/page").json()["page"]}
    assert saved["text"]["text"] == "Theirs"
    assert saved["button"]["arguments"] == {"bill": "0012345678901234567890"}
    assert [each["name"] for each in saved["approval"]["arguments"]] == [
        "bill",
        "amount",
        "supplier",
    ]


def test_a_pasted_sample_gives_the_paths_and_others_can_only_look(server, agent, open_page):
    owner = builders.person("owner", "operators")
    builders.change(agent, owner=owner)
    designer = Designer(open_page(server, owner, **DESKTOP), agent.pk)
    designer.tile("Status").click()
    designer.setting("Tool").select_option("ledger.balance")
    designer.setting("Sample result, as JSON").fill(
        '{"a": {"status": "late"}, "sum": 9007199254740993.10}'
    )
    designer.button("Add late").click()
    designer.button("Add Sum").click()
    expect(designer.preview.locator("[data-card=status]")).to_contain_text(
        "9,007,199,254,740,993.10"
    )
    designer.save()
    designer.page.close()

    looking = Designer(
        open_page(server, builders.person("auditor", "auditors"), **DESKTOP), agent.pk
    )
    looking.preview.locator("[data-card=status]").click()
    expect(looking.setting("Part of the result")).to_have_value("a.status")
    expect(looking.setting("Title")).to_be_disabled()
    expect(
        looking.page.get_by_role("button", name=re.compile("Save|Move|Remove|Add"))
    ).to_have_count(0)
    looking.expect_accessible()
