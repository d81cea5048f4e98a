import json
import re
from ipaddress import ip_network

import pytest
from django.utils import timezone

from config.accounts.models import RunWebhook
from config.core.models import Notice
from config.core.notifications.delivery import signature
from sessions.approvals.expiring import expire_overdue_calls
from sessions.models import ToolCall
from tests.long_work.test_subagents import hand
from tests.support.api import pay
from tests.support.builders import add_rule, person, publish
from tests.support.environment import eventually
from tests.support.receivers import WebhookReceiver


@pytest.fixture
def receiver(settings):
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1")]
    with WebhookReceiver() as running:
        yield running


def told(run):
    bodies = map(json.loads, Notice.objects.order_by("pk").values_list("body", flat=True))
    return [body["status"] for body in bodies if body.get("run") == run["id"]]


def test_every_wait_and_ending_is_told(agent, requester, api, model, receiver, sign_in, jobs):
    agent.subagents.create(name="payer", description="Pays", prompt="Pay.", tools=["ledger.pay"])
    add_rule(agent, "after", key="ledger.balance")
    publish(agent)
    page = sign_in("requester").post("/accounts/profile/webhook/", {"url": receiver.url})
    secret = re.search(r'id="webhook-secret"[^>]*>([^<]+)', page.text)[1]

    twice = requester.ask(f"{pay(1)}\n{pay(2)}")
    requester.approve(twice["approvals"][0])
    eventually(lambda: len(told(twice)) == 2)
    requester.post(f"/runs/{twice['id']}/cancel")
    held = requester.ask('call balance {"account": "1001"}')
    ToolCall.objects.filter(run=held["id"]).update(expires_at=timezone.now())
    expire_overdue_calls()
    requester.finished(held)
    nested = requester.ask(hand(pay(3)))
    requester.approve(nested["approvals"][0])
    requester.finished(nested)
    model.will_fail(400)
    failed = requester.ask("Hello")

    assert told(twice) == ["waiting", "waiting", "cancelled"]
    assert told(held) == told(nested) == ["waiting", "completed"]
    assert (told(failed), told(api("other").ask("Hello"))) == (["failed"], [])
    eventually(lambda: len({event["id"] for event in receiver.events()}) == 8)
    for headers, body in receiver.deliveries:
        at = int(re.match(r"t=(\d+)", headers["Countersign-Signature"])[1])
        assert headers["Countersign-Signature"] == signature(secret, at, body)
        assert b"holds" not in body
    waits = [event["approvals"] for event in receiver.events("run.waiting")]
    assert [nested["approvals"][0]["id"]] in waits


def test_an_administrator_sets_that_of_a_service_account(administrator, receiver, settings):
    robot = person("robot", is_service_account=True)
    path = f"/admin/accounts/serviceaccount/{robot.pk}/webhook/"
    secret = administrator.post(path, {"url": receiver.url}).context["secret"]
    assert RunWebhook.objects.get(user=robot).secret == secret

    administrator.post(path, {"remove": ""})
    settings.ALLOWED_NETWORKS = []

    assert "private or local" in administrator.post(path, {"url": receiver.url}).text
    assert not RunWebhook.objects.exists()
