from playwright.sync_api import expect

from config.accounts.links import Purpose, create_link
from tests.support.builders import TRUSTED, person


def test_an_invitation_is_accepted_and_its_secret_is_in_no_referer(server, open_page):
    path = create_link(person("requester"), Purpose.INVITATION, actor=TRUSTED)
    page, referers = open_page(server, timezone_id="Asia/Tokyo"), []
    page.on("request", lambda request: referers.append(request.headers.get("referer", "")))

    page.goto(path)
    for label in ("New password", "New password confirmation"):
        page.get_by_label(label, exact=True).fill("harbour-compass-77")
    page.get_by_role("button", name="Set password and sign in").click()

    expect(page.get_by_role("heading", name="Agents")).to_be_visible()
    assert f"{server.url}/" in referers
    assert path not in "".join(referers)

    page.get_by_role("link", name="requester").click()
    page.get_by_label("What is it for?").fill("Month-end script")
    page.get_by_role("button", name="Issue a token").click()
    expect(page.locator("#tokens time")).to_contain_text("JST")
    page.reload()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    expect(page.locator("#new-token")).to_have_count(0)
