import base64
import hmac
from datetime import datetime

import pytest
from django.test import Client
from django.utils import timezone

from config.core.models import Notice
from tests.support import builders
from tests.support.rest import RestClient

TRIGGERS = "/agents/payments/triggers"


def editor(name):
    return RestClient(builders.person(name, "operators", "payables", email=f"{name}@example.com"))


@pytest.fixture
def owned(db, settings):
    """A published agent of the group "payables". Its model is never called."""
    settings.EMAIL_HOST = "mail.invalid"
    model = builders.add_model("http://model.invalid/v1")
    agent = builders.draft_agent(model, owner_group=builders.group("payables"))
    builders.publish(agent)
    return agent


@pytest.fixture
def first(owned):
    return editor("first")


@pytest.fixture
def second(owned):
    return editor("second")


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(moment):
        monkeypatch.setattr(timezone, "now", lambda: datetime.fromisoformat(f"{moment}Z"))

    return set_to


def add_trigger(client, cron=None, **fields):
    timing = {"kind": "schedule", "cron": cron, "time_zone": "UTC"} if cron else {"kind": "webhook"}
    made = client.post(TRIGGERS, **{"name": "Bills", "message": "Check bills."} | timing | fields)
    assert made.status_code == 201, made.body
    return made.body | {"path": f"{TRIGGERS}/{made.body['id']}"}


def signed(secret, delivery, body, age=0):
    sent_at = str(int(timezone.now().timestamp()) - age)
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{delivery}.{sent_at}.".encode() + body, "sha256")
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": delivery, "webhook-timestamp": sent_at, "webhook-signature": signature}


def path_of(hook):
    return "/api/v1/hooks/" + hook["url"].rpartition("/")[2]


def deliver(hook, delivery, body=b"{}", headers=None):
    headers = signed(hook["secret"], delivery, body) | (headers or {})
    return Client().generic("POST", path_of(hook), body, headers=headers)


def mail_to(name):
    return [n for n in Notice.objects.order_by("pk") if n.address == f"{name}@example.com"]
