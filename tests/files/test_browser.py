from pathlib import Path

import pytest
from playwright.sync_api import expect

from sessions.models import Run, UserFile
from tests.files.steps import BILL, cells_of, last_question, picture
from tests.support import builders
from tests.support.environment import eventually

HAND_OVER = """([how, name]) => {
  const data = new DataTransfer();
  data.items.add(new File(["Some words."], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  const event = how === "drop" ? new DragEvent(how, options) : new ClipboardEvent(how, options);
  document.querySelector("textarea").dispatchEvent(event);
}"""


@pytest.fixture
def page(agent, server, open_page):
    page = open_page(server, builders.person("requester"))
    page.goto("/chat/payments/")
    return page


def choose(page, *files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach files").click()
    chooser.value.set_files([{"name": n, "mimeType": "", "buffer": data} for n, data in files])


def test_a_file_is_attached_queried_and_its_result_downloaded(page, model):
    name = "<img src=x> bill.csv"
    choose(page, (name, BILL), ("receipt.png", picture()))
    expect(page.locator("[data-state=ready]")).to_have_count(2)
    expect(page.locator("#attachments")).to_contain_text("3 rows")
    sql = "SELECT account, amount, '<b>' AS mark FROM img_src_x_bill ORDER BY source_row"
    model.will_call(("query_tables", {"sql": sql}))

    page.get_by_role("button", name="Send").click()

    expect(page.locator(".query tbody tr").first.locator("td")).to_have_text(
        ["00420", "10.10", "<b>"]
    )
    expect(page.get_by_role("link", name=name)).to_be_visible()
    expect(page.get_by_alt_text("receipt.png")).to_have_js_property("naturalWidth", 8)
    expect(page.locator(".query pre")).to_be_hidden()
    page.get_by_text("Show the SQL").click()
    expect(page.locator(".query pre")).to_have_text(sql)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as XLSX").click()
    assert cells_of(Path(download.value.path()).read_bytes())[3][0].value == "6200001234567890123"


def test_a_message_waits_until_a_failed_file_is_removed(page, model):
    choose(page, ("blank.csv", b""))
    page.evaluate(HAND_OVER, ["drop", "dropped.txt"])
    page.evaluate(HAND_OVER, ["paste", "pasted.txt"])
    expect(page.locator("[data-state=failed]")).to_contain_text("This file is empty.")
    expect(page.locator("[data-state=ready]")).to_have_count(2)
    page.get_by_role("textbox").fill("Read these")
    page.keyboard.press("Enter")
    expect(page.locator(".dock > [data-problem]")).to_contain_text("Remove it to send")
    assert not Run.objects.exists()

    page.get_by_role("button", name="Remove blank.csv").click()
    page.get_by_role("button", name="Remove dropped.txt").click()
    eventually(lambda: UserFile.objects.count() == 1)
    page.get_by_role("button", name="Send").click()

    expect(page.locator(".turn")).to_have_attribute("data-status", "completed")
    assert "pasted.txt" in last_question(model)
    assert "dropped.txt" not in last_question(model)

    choose(page, *((f"{number}.txt", b"Some words.") for number in range(11)))
    expect(page.locator("[data-state=failed]")).to_contain_text("A message may have 10 files.")
    expect(page.locator("[data-state=ready]")).to_have_count(10)
    page.get_by_role("button", name="Remove 10.txt").click()
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".turn").last.locator(".file")).to_have_count(10)
    expect(page.locator("#attachments li")).to_have_count(0)
