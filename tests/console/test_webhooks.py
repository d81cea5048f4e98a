"""The Webhooks tab and the list of notices. Only a receiver on loopback is ever connected to."""

import ipaddress

import pytest
from playwright.sync_api import expect
from starlette.responses import Response

from agents.models import Webhook
from config.core.console.base import page_of
from config.core.models import AuditEntry, Notice
from config.core.notifications.outbox import queue_webhook
from tests.console.forms import submit
from tests.support import builders
from tests.support.receivers import WebhookReceiver

NOTICES = "/admin/core/notice/"
SECRET = "signing-secret-0123"


@pytest.fixture
def receiver(settings):
    settings.ALLOWED_NETWORKS = [ipaddress.ip_network("127.0.0.1")]
    with WebhookReceiver() as running:
        running.url += "/path-token"
        yield running


@pytest.fixture
def webhook(draft, receiver):
    return draft.webhooks.create(url=receiver.url, secret=SECRET)


def address_of(webhook, action=""):
    return f"{page_of(webhook.agent, 'webhooks')}{webhook.pk}/{action}"


def deliver():
    for notice in Notice.due():
        Notice.claim_and_perform(notice.pk)


def test_an_editor_adds_a_webhook_and_sees_its_test_arrive(
    agent, server, jobs, receiver, open_page
):
    builders.change(agent, owner=builders.person("operator", "operators"))
    page = open_page(server, agent.owner)
    page.goto(page_of(agent, "webhooks"))
    page.get_by_role("link", name="New webhook").click()
    page.get_by_label("Address").fill(receiver.url)
    page.get_by_label("Signing secret").fill(SECRET)
    page.get_by_role("button", name="Save").click()

    page.get_by_role("button", name="Send a test").click()

    expect(page.locator("#webhooks")).to_contain_text("Delivered")
    assert [event["agent"] for event in receiver.events("webhook.test")] == ["payments"]


def test_the_guard_says_why_it_refuses_an_address(operator, draft, receiver, settings):
    settings.ALLOWED_NETWORKS = []
    response = submit(operator.get(page_of(draft, "new_webhook")), url=receiver.url, secret=SECRET)

    assert "This is a private or local address." in response.text
    assert not Webhook.objects.exists()


@pytest.mark.parametrize("url", ["", "nonsense", "http://127.0.0.1/" + "x" * 500], ids=len)
def test_a_bad_address_is_refused(operator, draft, receiver, url):
    response = submit(operator.get(page_of(draft, "new_webhook")), url=url, secret=SECRET)

    assert list(response.context["form"].errors) == ["url"]


def test_secrets_are_kept_and_shown_nowhere(operator, integrator, webhook, receiver):
    submit(operator.get(address_of(webhook)), {"secret-clear": "on"}, enabled=None)
    operator.post(address_of(webhook, "test/"))

    webhook.refresh_from_db()
    assert (webhook.url, webhook.secret, webhook.enabled) == (receiver.url, SECRET, False)
    pages = [operator.get(p) for p in (address_of(webhook), page_of(webhook.agent, "webhooks"))]
    pages += [integrator.get(p) for p in (NOTICES, page_of(Notice.objects.get()))]
    assert {page.status_code for page in pages} == {200}
    shown = "".join(page.text for page in pages) + str(list(AuditEntry.objects.values()))
    assert [secret for secret in (SECRET, "path-token") if secret in shown] == []


def test_a_new_address_needs_the_secret_again(operator, webhook, receiver):
    response = submit(operator.get(address_of(webhook)), url=f"{receiver.base_url}/other")

    assert list(response.context["form"].errors) == ["secret"]


def test_a_stale_save_is_refused(operator, webhook):
    opened = operator.get(address_of(webhook))
    builders.change(webhook, enabled=False)

    assert "someone else changed" in submit(opened, secret="another-secret-0123").text


def test_only_the_agents_editors_reach_its_webhooks(sign_in, operator, draft, webhook):
    other = sign_in("other", "operators", "publishers", "integrators", "auditors")
    theirs = builders.draft_agent(draft.model, slug="theirs", owner=other.user)
    assert other.get(page_of(draft, "webhooks")).status_code == 403
    for action in ("", "test/", "remove/"):
        assert other.post(address_of(webhook, action)).status_code == 403
        assert other.post(f"{page_of(theirs, 'webhooks')}{webhook.pk}/{action}").status_code == 404

    operator.post(address_of(webhook, "remove/"))
    assert not Webhook.objects.exists()


def test_a_failed_test_says_why_and_a_double_click_sends_one(operator, webhook, receiver):
    receiver.answers.append(Response(status_code=401))
    for _ in range(2):
        operator.post(address_of(webhook, "test/"))
    deliver()

    assert "answered HTTP 401" in operator.get(page_of(webhook.agent, "webhooks")).text
    assert len(receiver.deliveries) == 1


def test_an_integrator_retries_a_failed_notice_once(integrator, operator, receiver):
    queue_webhook("key", receiver.url, SECRET, event="approval.requested", data={"a": "in-body"})
    Notice.objects.update(state="failed", due_at=None, attempts=7, error="It timed out.")
    retry = page_of(Notice.objects.get(), "retry")
    listed = integrator.get(NOTICES, {"state__exact": "failed"}).text
    assert [text in listed for text in ("It timed out.", retry, "in-body")] == [True, True, False]
    assert integrator.get(NOTICES, {"body__contains": "in-body"}).status_code == 400
    assert [operator.get(NOTICES).status_code, operator.post(retry).status_code] == [403, 403]

    for _ in range(2):
        integrator.post(retry)
        deliver()

    assert (Notice.objects.get().state, len(receiver.deliveries)) == ("done", 1)
    assert AuditEntry.objects.get(action="notice.retried").actor == "integrator"
