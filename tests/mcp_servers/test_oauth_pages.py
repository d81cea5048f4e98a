"""Connecting an account in a browser."""

from playwright.sync_api import expect

from mcp_servers.models import McpServer
from tests.support.builders import person
from tests.support.console_steps import save
from tests.support.issuer import CLIENT_ID, CLIENT_SECRET, Issuer


def say(page, message):
    page.get_by_role("textbox").fill(message)
    page.get_by_role("textbox").press("Enter")


def sign_in_at_the_issuer(page, account, button="Allow"):
    page.get_by_role("link", name="Continue").click()
    page.get_by_label("Account").fill(account)
    page.get_by_role("button", name=button).click()


def test_connect_in_the_chat_leads_back_to_the_conversation(granted_agent, server, open_page):
    page = open_page(server, person("requester"))
    page.goto("/chat/payments/")
    say(page, "call list_accounts")
    expect(page.get_by_role("link", name="Connect", exact=True)).to_be_visible()
    conversation = page.url

    page.get_by_role("link", name="Connect", exact=True).click()
    sign_in_at_the_issuer(page, "requester@ledger", "Deny")
    expect(page.get_by_role("alert")).to_contain_text("access was not allowed")
    page.get_by_role("link", name="Try again").click()
    sign_in_at_the_issuer(page, "requester@ledger")

    expect(page).to_have_url(conversation)
    expect(page.get_by_text("account is connected now")).to_be_visible()
    say(page, "call list_accounts")
    expect(page.get_by_text("The tool said: 1001, 2002")).to_be_visible()

    page.goto("/accounts/profile/")
    page.get_by_role("button", name="Disconnect").click()
    expect(page.locator("#connections").get_by_role("link", name="Connect")).to_be_visible()


def test_an_integrator_adds_a_server_and_its_secret_stays_with_its_issuer(
    server, issuer, protected, open_page
):
    page = open_page(server, person("integrator", "integrators"))
    page.goto("/admin/mcp_servers/mcpserver/add/")
    page.locator("#id_name").fill("ledger")
    page.locator("#id_url").fill(protected.url)
    expect(page.locator("#id_oauth_issuer")).to_be_hidden()
    page.locator("#id_authentication").select_option("user_grant")
    page.locator("#id_oauth_issuer").fill(issuer.url)
    page.locator("#id_oauth_client_id").fill(CLIENT_ID)
    page.locator("#id_oauth_client_secret").fill(CLIENT_SECRET)
    save(page)
    expect(page.get_by_text("only to a user who has connected")).to_be_visible()
    shown = page.locator("code", has_text="/callback/").inner_text()

    page.get_by_role("link", name="Connect", exact=True).click()
    sign_in_at_the_issuer(page, "integrator@ledger")
    page.get_by_role("button", name="Read tools").click()
    expect(page.get_by_label("balance: Effect")).to_be_visible()
    assert issuer.requests[0][0]["redirect_uri"] == shown
    assert CLIENT_SECRET not in page.content()

    with Issuer() as another:
        page.locator("#id_oauth_issuer").fill(another.url)
        save(page)
        expect(page.get_by_text("It would now go to another address")).to_be_visible()
        assert (McpServer.objects.get().oauth_issuer, another.requests) == (issuer.url, [])

    page.locator("#id_authentication").select_option("none")
    save(page)
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert McpServer.objects.get().oauth_client_secret == ""
