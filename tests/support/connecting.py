"""Connecting an account as a browser would, without one."""

import httpx
from django.test import Client


def browser_of(user):
    client = Client(SERVER_NAME="127.0.0.1")
    client.force_login(user, "config.accounts.roles.RoleBackend")
    return client


def way_back(browser, account, *, name="ledger", **query):
    """Sign in at the issuer, and give the address that it sends the browser to."""
    page = browser.get(f"/connections/{name}/", query)
    assert page.status_code == 200, page.text
    answer = httpx.post(
        page.context["url"], data={"account": account}, trust_env=False, verify=False
    )
    return answer.headers["Location"]


def connect(user, account=None):
    browser = browser_of(user)
    page = browser.get(way_back(browser, account or f"{user.username}@ledger"))
    assert page.status_code == 302, page.text
    return browser
