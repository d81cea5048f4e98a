"""Playwright, driving the Chromium that is on the PATH."""

import os

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.support.environment import require_program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    # The first is Chromium without its windows and toolbars, which cost more than our pages do.
    path = require_program(
        "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
    )
    expect.set_options(timeout=20_000)
    # Playwright keeps a loop running in this thread, which Django takes for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)
    del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]


@pytest.fixture
def open_page(browser):
    """`open_page(server, user)` gives a signed-in page. A script or CSP error fails the test."""
    contexts, problems = [], []

    def note_violation(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def open_for(server, user=None, **options):
        contexts.append(context := browser.new_context(base_url=server.url, **options))
        if user:
            (client := Client()).force_login(user, "config.accounts.roles.RoleBackend")
            name = settings.SESSION_COOKIE_NAME
            cookie = {"name": name, "value": client.cookies[name].value, "url": server.url}
            context.add_cookies([cookie])
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", note_violation)
        return page

    yield open_for
    for context in contexts:
        context.close()
    assert problems == []
