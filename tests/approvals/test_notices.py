"""E-mails and webhooks, through a real worker, mail server and receiver."""

import hashlib
import hmac
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from config.core.models import Notice
from sessions.models import BatchNotice, ToolCall
from tests.support.api import pay
from tests.support.builders import add_rule, change, person, publish
from tests.support.environment import eventually
from tests.support.receivers import WebhookReceiver, mail_server

SECRET = "a-secret-of-the-receiver"


@pytest.fixture
def mail(jobs):
    with mail_server() as messages:
        yield messages


@pytest.fixture
def hook(agent, jobs):
    with WebhookReceiver() as receiver:
        agent.webhooks.create(url=receiver.url, secret=SECRET)
        yield receiver


def with_addresses(*users):
    for user in users:
        change(user, email=f"{user.username}@company.example")


def delivered(hook, event):
    """Wait for an event, and for whatever was queued with it."""
    [body] = eventually(lambda: hook.events(event))
    eventually(lambda: not Notice.objects.exclude(state="done").exists())
    return body


def recipients(mail, subject):
    return sorted(m["To"].partition("@")[0] for m in mail if subject in m["Subject"])


def fast_forward(event):
    BatchNotice.objects.filter(event=event).update(due_at=timezone.now())


def test_a_batch_gives_one_notice_on_request_reminder_and_outcome(
    treasury, requester, mail, hook, ledger
):
    with_addresses(requester.user, *(approver.user for approver in treasury))
    change(treasury[0].user, time_zone="Asia/Tokyo")
    run = requester.ask("\n".join(pay(20_000 + n, "Secret Supplier") for n in range(40)))

    requested = delivered(hook, "approval.requested")

    assert [each["id"] for each in requested["approvals"]] == [a["id"] for a in run["approvals"]]
    assert recipients(mail, "approval of 40 calls") == ["approver1", "approver2", "approver3"]
    text = next(m for m in mail if m["To"].startswith("approver1")).get_content()
    assert ("JST" in text, requested["url"] in text) == (True, True)
    headers, body = hook.deliveries[0]
    stamp, digest = (part.partition("=")[2] for part in headers["Countersign-Signature"].split(","))
    assert (
        digest == hmac.new(SECRET.encode(), f"{stamp}.".encode() + body, hashlib.sha256).hexdigest()
    )

    for approval in run["approvals"]:
        treasury[0].approve(approval)
    fast_forward("reminder")
    delivered(hook, "approval.reminder")
    assert recipients(mail, "Reminder") == ["approver2", "approver3"]

    treasury[1].reject(run["approvals"][0], "Paid by cheque")
    for approval in run["approvals"][1:]:
        treasury[1].approve(approval)
    delivered(hook, "approval.outcome")
    assert recipients(mail, "outcome") == ["requester"]
    assert "39 x ledger.pay: Done" in mail[-1].get_content()
    assert "Paid by cheque" in mail[-1].get_content()
    assert (len(hook.deliveries), len(mail)) == (3, 6)
    assert "Secret Supplier" not in str([hook.deliveries, *(m.get_content() for m in mail)])


def test_escalation_and_expiry_are_told(agent, requester, mail, hook):
    with_addresses(requester.user, person("treasurer", "treasury"), person("controller", "control"))
    add_rule(
        agent, "before", approvers="treasury", escalate_to="control", escalate_after_minutes=60
    )
    publish(agent)
    requester.ask(f"{pay(1)}\n{pay(2)}")
    delivered(hook, "approval.requested")
    assert recipients(mail, "") == ["treasurer"]

    ToolCall.objects.update(asked_at=F("asked_at") - timedelta(hours=1))
    fast_forward("escalated")
    delivered(hook, "approval.escalated")
    assert recipients(mail, "Escalated") == ["controller", "treasurer"]

    ToolCall.objects.update(expires_at=timezone.now())
    delivered(hook, "approval.expired")
    assert recipients(mail, "2 of your requests expired") == ["requester"]
    assert len(hook.deliveries) == 3


def test_an_unknown_outcome_is_told(agent, requester, mail, hook, ledger):
    with_addresses(requester.user)
    add_rule(agent, "none")
    publish(agent)
    ledger.drops_next_reply = True

    requester.ask(pay())

    assert delivered(hook, "approval.unknown")["approvals"][0]["status"] == "unknown"
    assert recipients(mail, "outcome of a write is unknown") == ["requester"]


def test_a_second_unknown_outcome_in_a_batch_is_told_too(agent, requester, hook, ledger):
    approvals = requester.ask(f"{pay(1)}\n{pay(2)}")["approvals"]

    for count, approval in enumerate(approvals, 1):
        ledger.next_status = 502
        requester.approve(approval)
        eventually(lambda count=count: len(hook.events("approval.unknown")) == count)

    assert [len(body["approvals"]) for body in hook.events("approval.unknown")] == [1, 2]
