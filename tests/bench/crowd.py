"""The people of the chaos test. A request goes to any process, and is repeated until answered."""

import json
import random
import threading
import time
from collections import Counter
from dataclasses import dataclass

import httpx

from config.accounts.tokens import issue_token
from tests.support import builders
from tests.support.api import events_of, pay
from tests.support.fake_model import FakeModel, chunk, ending
from tests.support.knowledge import add_base

APPROVERS = ["approver1", "approver2"]
PATIENCE_SECONDS = 180
KINDS = {"chat": 40, "read": 15, "cancel": 10, "paid": 25, "rejected": 5, "half signed": 5}


def furnish(model_url, ledger_url, users):
    """Runs in the cluster's own process, and prints everyone's token."""
    compaction = {"enabled": True, "max_messages": 6, "keep_messages": 2}
    agent = builders.draft_agent(
        builders.add_model(model_url), builders.add_server(ledger_url), compaction=compaction
    )
    builders.change(builders.tool("ledger.pay"), timeout_seconds=15)
    builders.add_rule(agent, "before", approvers="treasury", quorum=2)
    people = [
        *(builders.person(f"user{number}") for number in range(users)),
        *(builders.person(name, "treasury", email=f"{name}@example.com") for name in APPROVERS),
        builders.person("librarian", is_superuser=True),
    ]
    builders.publish(agent)
    add_base("policies")
    print(json.dumps({each.username: issue_token(each, actor=builders.TRUSTED) for each in people}))


class UnhurriedModel(FakeModel):
    """So that a crash finds runs and summaries half done."""

    def _improvise(self, body):
        if not body.get("tools"):
            return [1.5, chunk(content="They talked about payments."), ending()]
        first, *rest = super()._improvise(body)
        return [0.3, first, 0.5, *rest]


@dataclass
class Turn:
    user: str
    kind: str
    name: str
    """Its message's id, and the payee of its payment."""
    text: str
    run_id: str = ""
    """Set once a process has said that it accepted the message."""


class Crowd:
    def __init__(self, urls, tokens):
        self._urls, self._tokens = urls, tokens
        no_reuse = httpx.Limits(max_keepalive_connections=0)
        self._http = httpx.Client(timeout=90, trust_env=False, verify=False, limits=no_reuse)
        self._leaving = threading.Event()
        self.turns, self.errors, self.repeats, self.documents = [], [], Counter(), 0
        self._threads = [
            threading.Thread(target=self._live, args=[name], daemon=True)
            for name in tokens
            if name not in APPROVERS
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self._leaving.set()
        for thread in self._threads:
            thread.join(0 if failure else None)

    def call(self, user, method, path, *, headers=(), accepted=None, **body):
        """Only a lost connection and a 503 may stand between a request and its success."""
        headers = {"Authorization": f"Bearer {self._tokens[user]}", **dict(headers)}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            url = f"{random.choice(self._urls)}/api/v1{path}"
            try:
                with self._http.stream(method, url, headers=headers, **body) as response:
                    if accepted and response.is_success:
                        accepted(response.headers["x-run-id"])
                    response.read()
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                self.repeats["no connection"] += 1
                time.sleep(0.5)
                continue
            if response.status_code != 503:
                assert response.is_success, (method, path, response.status_code, response.text)
                return response
            self.repeats["503"] += 1
            time.sleep(int(response.headers["retry-after"]))
        raise TimeoutError(f"{method} {path}")

    def settled(self, turn):
        """The run, once it has ended or waits on a person."""
        path = f"/runs/{turn.run_id}"
        while (run := self.call(turn.user, "GET", path).json())["status"] == "running":
            self.call(turn.user, "GET", f"{path}/events")
        return run

    def _live(self, user):
        chance, session = random.Random(user), 0
        try:
            while not self._leaving.wait(chance.uniform(1, 9)):
                if user == "librarian":
                    self._upload()
                elif self._take_turn(user, f"s{session}", chance)["status"] == "waiting":
                    session += 1
        except Exception as error:
            self.errors.append(f"{user}: {error!r}")

    def _upload(self):
        path = f"/knowledge-bases/policies/revisions?name=policy{self.documents}.md"
        self.call("librarian", "POST", path, content=f"# Policy {self.documents}\n\nPay on time.")
        self.documents += 1

    def _take_turn(self, user, session, chance):
        [kind] = chance.choices(list(KINDS), list(KINDS.values()))
        name = f"{user}-{chance.getrandbits(48):x}"
        texts = {"chat": name, "cancel": name, "read": f'call balance {{"account": "{name}"}}'}
        self.turns.append(turn := Turn(user, kind, name, texts.get(kind, pay(500, name))))
        self._send(turn, session)
        if kind == "cancel":
            self.call(user, "POST", f"/runs/{turn.run_id}/cancel")
        elif kind not in texts:
            [approval] = self.settled(turn)["approvals"]
            path = f"/approvals/{approval['id']}/decision"
            self.call(APPROVERS[0], "POST", path, json={"decision": "approve"})
            if kind == "paid":
                self.call(APPROVERS[1], "POST", path, json={"decision": "approve"})
            elif kind == "rejected":
                self.call(APPROVERS[1], "POST", path, json={"decision": "reject", "reason": "No"})
        return self.settled(turn)

    def _send(self, turn, session):
        def accepted(run_id):
            assert turn.run_id in ("", run_id), "a repeated message started another run"
            turn.run_id = run_id

        if turn.kind == "chat":
            message = {"id": turn.name, "role": "user", "content": turn.text}
            body = {"threadId": session, "runId": turn.name, "messages": [message]}
            sent = self.call(
                turn.user, "POST", "/agents/payments/agui", json=body, accepted=accepted
            )
            assert next(events_of(sent))["type"] == "RUN_STARTED"
        else:
            body = {"message": turn.text, "session": session, "wait": turn.kind != "cancel"}
            key = {"Idempotency-Key": turn.name}
            self.call(
                turn.user,
                "POST",
                "/agents/payments/runs",
                json=body,
                headers=key,
                accepted=accepted,
            )
