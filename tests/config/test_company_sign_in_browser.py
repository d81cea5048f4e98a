from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.config.test_two_step import PASSWORD, app_code
from tests.support.axe import serious_violations
from tests.support.builders import person
from tests.support.company import Company
from tests.support.server import Server
from tests.support.starting import shared_database


@pytest.fixture
def company():
    yield (running := Company())
    running.stop()


@pytest.fixture
def site(transactional_db, company, tmp_path):
    environment = shared_database()
    server = Server(tmp_path / "serve.log", env=environment)
    environment |= company.register(server.url) | {"COUNTERSIGN_OIDC_NAME": "Acme ID"}
    with server:
        yield server
    assert "Traceback" not in server.output


def test_one_person_comes_by_the_provider_and_another_by_password_and_code(
    site, company, open_page
):
    company.employ("s-1", preferred_username="ana", groups=["Finance"])
    person("bo", password=PASSWORD)
    page = open_page(site)
    # The provider's page asks a CDN for its style sheet.
    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def give_password():
        page.goto("/accounts/profile/")
        page.get_by_label("Username").fill("bo")
        page.get_by_label("Password").fill(PASSWORD)
        press("Sign in")

    page.goto("/accounts/profile/")
    assert serious_violations(page) == []
    page.get_by_role("link", name="Continue with Acme ID").click()
    page.get_by_placeholder("sub").fill("s-1")
    press("Authorize")
    expect(page.locator("main")).to_contain_text("Signed in as ana. Groups: treasury")
    expect(page.locator("#two-step")).to_have_count(0)
    press("Sign out")

    give_password()
    press("Set up two-step sign-in")
    key = page.locator("#key").inner_text()
    page.get_by_label("Code", exact=True).fill(app_code(key))
    page.get_by_label("Your password").fill(PASSWORD)
    assert serious_violations(page) == []
    press("Turn on")
    expect(page.get_by_role("heading", name="Your recovery codes")).to_be_visible()
    press("Sign out")

    give_password()
    expect(page.get_by_label("Code")).to_be_focused()
    page.keyboard.type(app_code(key, 1) + "\n")
    expect(page.locator("main")).to_contain_text("Signed in as bo.")
