"""A person who calls the running server over REST and AG-UI."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
from django.conf import settings

from config.accounts.caller import Caller
from config.accounts.tokens import issue_token
from tests.support.environment import eventually


def cookie_of(client, user):
    client.force_login(user)
    return f"{settings.SESSION_COOKIE_NAME}={client.cookies[settings.SESSION_COOKIE_NAME].value}"


def exact(response):
    return json.loads(response.text, parse_float=Decimal)


def events_of(response):
    """Each event of an SSE stream, with its id (if any) under "_id"."""
    event_id = None
    for line in response.iter_lines():
        if line.startswith("id: "):
            event_id = line[4:]
        elif line.startswith("data: "):
            yield json.loads(line[6:]) | ({"_id": event_id} if event_id else {})


def text_of(events):
    return "".join(event["delta"] for event in events if event["type"] == "TEXT_MESSAGE_CONTENT")


class Api(httpx.Client):
    def __init__(self, server, user):
        self.user = user
        token = issue_token(user, actor=Caller.of(user))
        super().__init__(
            base_url=f"{server.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
            trust_env=False,
            verify=False,  # Plain HTTP. Loading the certificates takes longer than most tests.
            limits=httpx.Limits(max_keepalive_connections=0),  # Tests kill the server.
        )

    def ask(self, message, agent="payments", **fields):
        response = self.post(f"/agents/{agent}/runs", json={"message": message, **fields})
        assert response.status_code == 200, response.text
        return exact(response)

    def run(self, run):
        return exact(self.get(f"/runs/{run['id']}").raise_for_status())

    def until(self, run, *statuses):
        """The run, once it has one of these statuses."""
        return eventually(lambda: (now := self.run(run))["status"] in statuses and now)

    def finished(self, run):
        return self.until(run, "completed", "failed", "cancelled")

    def approval(self, approval):
        return exact(self.get(f"/approvals/{approval['id']}").raise_for_status())

    def approval_in(self, approval, status):
        return eventually(lambda: (now := self.approval(approval))["status"] == status and now)

    def approve(self, approval):
        return self.post(f"/approvals/{approval['id']}/decision", json={"decision": "approve"})

    def reject(self, approval, reason="Not this month"):
        body = {"decision": "reject", "reason": reason}
        return self.post(f"/approvals/{approval['id']}/decision", json=body)

    def record(self, approval, happened, note="Checked in the ledger"):
        body = {"happened": happened, "note": note}
        return self.post(f"/approvals/{approval['id']}/outcome", json=body)

    def messages(self, session, agent="payments"):
        page = self.get(f"/agents/{agent}/sessions/{session}/messages").raise_for_status().json()
        return [(message["role"], message["content"]) for message in page["results"]]

    def agui(self, message=None, *, thread="t1", agent="payments", message_id=None, **fields):
        user = {"id": message_id or str(uuid.uuid4()), "role": "user", "content": message}
        body = {
            "threadId": thread,
            "runId": str(uuid.uuid4()),
            "messages": [user] if message else [],
        }
        return self.post(f"/agents/{agent}/agui", json=body | fields)

    def events(self, run, last_event_id=None):
        headers = {"Last-Event-ID": last_event_id} if last_event_id else {}
        return self.stream("GET", f"/runs/{run['id']}/events", headers=headers)


def pay(amount=100, payee="Acme"):
    """The message that makes the fake model propose a payment."""
    return f'call pay {{"payee": "{payee}", "amount": {amount}}}'


def at_once(*actions):
    """Run each action in a thread of its own, all released at the same moment."""
    start = threading.Barrier(len(actions))

    def run(action):
        start.wait()
        return action()

    with ThreadPoolExecutor(len(actions)) as pool:
        return list(pool.map(run, actions))
