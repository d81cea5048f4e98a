"""One user can reach nothing of another's, by any route or protocol.

Every address is tried with every method, or is listed with the reason why not. A new route fails
here until it is one or the other.
"""

import re
import uuid
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import urlencode, urlsplit

import httpx
import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, resolve
from django.utils import timezone

from agents.models import AccessRequest, EmbeddedVisit, Passage
from config.accounts.models import ApiToken
from config.asgi import routes as asgi_routes
from config.core import exact_json
from sessions.models import MemoryProfile, Run, Session, Signature, ToolCall, UserFile, UserMemory
from sessions.pages.using import digest_of
from tests.access.steps import ask, in_days
from tests.embedding.host import embed
from tests.embedding.test_visits import ORIGIN, sign_in, token
from tests.files.steps import upload
from tests.pages.designs import PAY_BUTTON, publish_page
from tests.pages.ledger_cards import agent_with_cards, card
from tests.support import builders
from tests.support.api import pay
from tests.support.business import add_kind
from tests.support.knowledge import add_base, add_document
from tests.support.writes import add_run, add_write

SECRET = "Zanzibar"
"""It is in everything that the first user says, sends and is told."""
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
API, AGENT = "/api/v1", "/api/v1/agents/payments"
OPENAI = API + "/openai/chat/completions"
HELLO = {"model": "payments", "messages": [{"role": "user", "content": "Hello"}]}
STREAMS = [str(route.pattern) for route in asgi_routes[:-1]]

# The first user's objects, by address: the methods that they may use, and a body that would do.
# The second is refused by every method.
PRIVATE = [
    ("GET", "/chat/payments/{session}/"),
    ("GET", "/chat/payments/{session}/last"),
    ("GET", "/chat/payments/{session}/before/{run}"),
    ("GET", "/chat/payments/{session}/export.md"),
    ("GET", "/chat/payments/{session}/export.json"),
    ("POST", "/chat/payments/{session}/messages", {"text": "Hi", "message_id": "m"}),
    ("POST", "/chat/payments/{session}/change", {"title": "Mine"}),
    ("POST", "/chat/payments/{session}/delete"),
    ("POST", "/chat/payments/messages", {"text": "Hi", "message_id": "m", "files": "{unsent}"}),
    ("POST", "/chat/payments/memory/{entry}", {"text": "Mine"}),
    ("POST", "/chat/payments/memory/{entry}/forget"),
    ("POST", "/chat/runs/stop", {"run": "{waiting}"}),
    ("POST", "/chat/runs/{failed}/continue"),
    ("POST", "/chat/runs/{run}/feedback", {"liked": "up"}),
    ("POST", "/chat/runs/{run}/regenerate"),
    ("POST", "/chat/runs/{run}/edit", {"text": "Mine", "last": "{run}"}),
    ("GET", "/chat/runs/{run}/replaced"),
    ("GET", "/chat/runs/{run}/stream"),
    ("GET", "/chat/runs/{run}/answers/{answer}/tables/1"),
    ("GET", "/chat/files/{file}"),
    ("POST", "/chat/files/{unsent}/remove"),
    ("GET", "/chat/results/{query}"),
    ("GET", "/chat/passages/{passage}"),
    ("GET", "/pages/cards/{listing}/bills"),
    ("GET", "/pages/payments/forms/order?session={session}"),
    ("GET", "/pages/payments/forms/order/entity/values?session={session}"),
    ("GET", "/pages/payments/cards/bills?session={session}"),
    (
        "POST",
        "/pages/payments/buttons/pay_rent?session={session}",
        {"message_id": "m", "seen": "{seen}"},
    ),
    ("GET", "/approvals/{call}/"),
    ("POST", "/approvals/{call}/decision", {"decision": "approve"}),
    ("POST", "/approvals/{call}/withdrawal"),
    ("POST", "/approvals/{unknown}/outcome", {"happened": "yes", "note": "Seen"}),
    *(("GET", "/approvals/batch/{turn}/" + page) for page in ("", "card", "xlsx", "csv")),
    *(("POST", "/approvals/batch/{turn}/" + page) for page in ("resumption", "withdrawal")),
    ("POST", "/approvals/batch/{turn}/selection", {"calls": "{row}"}),
    ("POST", "/approvals/batch/{turn}/confirmation", {"calls": "{row}", "action": "approve"}),
    ("POST", "/approvals/batch/{turn}/decisions", {"calls": "{row}", "action": "approve"}),
    ("GET", "/embed/visits/{visit}/chat/payments/{session}/"),
    ("GET", "/embed/visits/{visit}/chat/runs/{run}/stream"),
    ("GET", "/admin/playground/{rehearsal}/stream"),
    ("POST", "/accounts/profile/tokens/{token}/revoke/"),
    ("POST", "/access/requests/{request}/withdrawal"),
    ("GET", API + "/access-requests/{request}"),
    ("POST", API + "/access-requests/{request}/withdraw"),
    ("GET PATCH DELETE", AGENT + "/sessions/kept", {"title": "Mine"}),
    *(
        ("GET", AGENT + "/sessions/kept/" + part)
        for part in ("messages", "export.json", "export.md")
    ),
    ("PATCH DELETE", AGENT + "/memory/{entry}", {"text": "Mine"}),
    ("GET", API + "/runs/{run}"),
    ("GET", API + "/runs/{run}/events"),
    ("POST", API + "/runs/{waiting}/cancel"),
    ("POST", API + "/runs/{failed}/continue"),
    ("POST", API + "/runs/{run}/feedback", {"liked": True}),
    ("GET DELETE", API + "/files/{unsent}"),
    ("GET", API + "/files/{file}/content"),
    ("GET", API + "/calls/{query}/result.xlsx"),
    ("GET", API + "/approvals/{call}"),
    ("POST", API + "/approvals/{call}/decision", {"decision": "approve"}),
    ("POST", API + "/approvals/{call}/withdraw"),
    ("POST", API + "/approvals/{unknown}/outcome", {"happened": True, "note": "Seen"}),
    ("GET", API + "/batches/{batch}"),
    ("GET", API + "/batches/{batch}/rows"),
    ("POST", API + "/batches/{batch}/decision", {"decision": "approve"}),
    ("POST", API + "/batches/{batch}/resume"),
    ("POST", API + "/batches/{batch}/withdraw"),
]

# The same, but it is the agent's owner who may use them.
FOR_THE_OWNER = [
    ("GET", API + "/runs/{run}/trace"),
    ("POST", API + "/access-requests/{request}/grant", {"ends_at": "{tomorrow}"}),
    ("POST", API + "/access-requests/{request}/decline", {"reason": "No"}),
    ("POST", API + "/access-requests/{granted}/revoke", {"reason": "No"}),
]

# Each gives people their own. The first user finds the secret there, and the second does not.
LISTS = [
    "/chat/",
    "/chat/payments/",
    "/chat/payments/memory/",
    "/chat/conversations/more?q=say&current={session}",
    "/approvals/",
    "/access/",
    "/accounts/profile/",
    API + "/access-requests",
    API + "/approvals",
    AGENT + "/sessions",
    AGENT + "/memory",
]

# These name nobody. Whatever the second user does there shows and changes nothing of the first's.
COMMON = [
    "/",
    "/approvals/count",
    "/chat/files/upload",
    "/chat/files/samples/payments",
    *(f"/chat/payments/memory/{action}" for action in ("forget", "on", "off")),
    "/access/ask/agent/locked/",
    "/embed/agents/payments/",
    *(f"/accounts/profile/{part}/" for part in ("details", "password", "tokens", "export")),
    "/accounts/language/",
    API + "/files",
    API + "/access-offers",
    API + "/agents",
    AGENT + "/components",
    AGENT + "/a2a/.well-known/agent-card.json",
    API + "/openai/models",
    API + "/openai/models/payments",
]

# These take ids and keys in their bodies: see `try_protocols`.
PROTOCOLS = [AGENT + "/runs", AGENT + "/agui", AGENT + "/a2a", OPENAI]

BY_ROLE = "Configuration, or oversight that a role gives. test_every_route.py tries each role."
NOT_TRIED = {
    "admin/*": BY_ROLE,
    "accounts/login/* accounts/logout/ accounts/oidc/*": "They make or end the sender's sign-in.",
    "accounts/profile/two-step/* accounts/profile/webhook/": "They take no id: only the sender's.",
    "accounts/link/* embed/agents/*/sign-*": "What they are sent is itself the credential.",
    "connections/*": "They need an issuer: test_oauth_grants.py tries another's grant.",
    "approvals/changes": "An endless stream, whose one event is empty.",
    ".well-known/jwks.json healthz readyz livez api/v1/schema api/v1/docs ^api/ ^v1/": "Public.",
    "metrics": "Totals, for whoever holds the metrics' own token.",
}
CONFIGURATION = (
    "agents.",
    "evolution.",
    "gray_release.",
    "mcp_servers.",
    "skills.",
    "sessions.triggers.",
)
"""The REST views of these packages are not tried either, for the reason BY_ROLE."""


@dataclass
class Answer:
    status: int
    text: str


@dataclass
class Person:
    """With a browser, an embedded chat and a token."""

    api: httpx.Client
    browser: Client = field(default_factory=Client)

    def __post_init__(self):
        self.user = self.api.user
        self.browser.force_login(self.user, "config.accounts.roles.RoleBackend")
        self.visit = sign_in(self.browser, token=token(sub=self.user.username)).json()["visit"]

    def send(self, method, path, body=None, **headers):
        """Streams go to the server. The rest is served here, where it can be rolled back."""
        kind, content = "application/x-www-form-urlencoded", urlencode(body or {})
        if path.startswith(API):
            kind, content = "application/json", exact_json.dumps(body or {})
            headers["Authorization"] = self.api.headers["Authorization"]
        if route_of(path) in STREAMS:
            cookies = "; ".join(f"{name}={c.value}" for name, c in self.browser.cookies.items())
            headers |= {"Cookie": cookies, "Content-Type": kind}
            url = self.api.base_url.join(path)
            response = self.api.request(method, url, content=content, headers=headers)
            return Answer(response.status_code, response.text)
        response = self.browser.generic(method, path, content, kind, headers=headers)
        sent = async_to_sync(_read)(response) if response.streaming else response.content
        return Answer(response.status_code, sent.decode(errors="replace"))


async def _read(response):
    return b"".join([chunk async for chunk in response])


def route_of(path):
    path = urlsplit(path).path
    stream = next((each for each in asgi_routes[:-1] if each.pattern.match(path[1:])), None)
    return (
        str(stream.pattern) if stream else resolve(re.sub(r"^/embed/visits/[^/]+", "", path)).route
    )


def django_routes(patterns, above=""):
    for each in patterns:
        if hasattr(each, "url_patterns"):
            yield from django_routes(each.url_patterns, above + str(each.pattern))
        else:
            yield above + str(each.pattern), getattr(each.callback, "cls", each.callback).__module__


def test_every_route_is_tried_or_has_a_reason():
    numbers = dict.fromkeys(("entry", "answer", "token", "request", "granted"), 1)
    paths = [*(probe[1] for probe in [*PRIVATE, *FOR_THE_OWNER]), *LISTS, *COMMON, *PROTOCOLS]
    values = numbers | {"passage": "1/1"}
    filled = (re.sub(r"{(\w+)}", lambda m: str(values.get(m[1], uuid.uuid4())), p) for p in paths)
    tried, excused = set(map(route_of, filled)), " ".join(NOT_TRIED).split()
    every = [*django_routes(get_resolver().url_patterns), *((route, "") for route in STREAMS)]

    assert [
        route
        for route, module in every
        if route not in tried
        and not any(fnmatchcase(route, pattern) for pattern in excused)
        and not (route.startswith("api/v1/") and module.startswith(CONFIGURATION))
    ] == []


@pytest.fixture
def agent(db, model, ledger):
    agent = agent_with_cards(model, ledger)
    owner = builders.person("owner", "operators")
    builders.change(agent, owner=owner, memory={"enabled": True, "collect": "when_asked"})
    add_kind(restricted=False)
    entity = {"name": "entity", "label": "Entity", "type": "object", "object_kind": "entity"}
    form = {"kind": "form", "name": "order", "title": "Order", "prompt": "Go.", "fields": [entity]}
    agent.version = publish_page(agent, card(path="result").model_dump(), form, PAY_BUTTON)
    embed(agent, ORIGIN)
    for slug in ("locked", "lent"):
        closed = {"open_to_everyone": False, "requestable": True, "owner": owner}
        builders.publish(builders.draft_agent(agent.model, slug=slug, **closed))
    return agent


def things_of(first, agent, model):
    """One of everything that a person can have, by the names that the addresses above use."""
    api, user, now = first.api, first.user, timezone.now()
    sheet = f"payee,amount\n{SECRET} One,1\n{SECRET} Two,2\n".encode()
    file = upload(api, "list.csv", sheet)
    model.will_call(
        ("query_tables", {"sql": "SELECT * FROM list"}), ("ledger__bills", {"count": 2})
    )
    model.will_say(f"| Place |\n| --- |\n| {SECRET} |")
    run = Run.objects.get(pk=api.ask(f"Say {SECRET}", session="kept", files=[file])["id"])
    waiting = api.ask(pay(payee=SECRET), session="waits")
    rows = {"sql": "SELECT * FROM list", "arguments": {"payee": "payee", "amount": "amount"}}
    model.will_call(("call_for_each_row", {"tool": "ledger__pay", **rows}))
    batch = api.ask("Pay these", files=[file])["batches"][0]["id"]
    row = ToolCall.objects.filter(batch=batch).first()
    # What a request that is sent again would be given.
    model.will_say(SECRET)
    first.send("POST", AGENT + "/runs", {"message": "Hi"}, **{"Idempotency-Key": "once"})
    model.will_call(("ledger__pay", {"payee": SECRET, "amount": 5}))
    first.send("POST", OPENAI, HELLO)
    retried = ToolCall.objects.latest("created_at")
    lost = {"state": "unknown", "mode": "before", "asked_at": now, "send_deadline": now}
    profile = MemoryProfile.objects.get_or_create(user=user, agent=agent)[0]
    base = add_base(open_to_everyone=False)
    base.reader_groups.add(builders.group("readers"))
    revision = add_document(base, "policy.md", f"Pay {SECRET} first.")
    request, granted = ask(user, "agent", "locked"), ask(user, "agent", "lent")
    builders.change(granted, state="granted", ends_at=in_days(1), reason=SECRET)
    return {
        "session": run.session_id,
        "run": run.pk,
        "answer": run.blocks.filter(kind="assistant").latest("pk").pk,
        "query": run.calls.get(position=0).pk,
        "listing": run.calls.get(position=1).pk,
        "file": file,
        "unsent": upload(api, "more.csv", sheet + b"Three,3\n"),
        "waiting": waiting["id"],
        "call": waiting["approvals"][0]["id"],
        "retried": retried.pk,
        "batch": batch,
        "row": row.pk,
        "turn": row.turn,
        "unknown": add_write(add_run(agent, user.username, status="cancelled"), **lost).pk,
        "failed": add_run(agent, user.username, status="failed").pk,
        "rehearsal": add_run(agent, user.username, rehearsal=True, status="cancelled").pk,
        "entry": profile.entries.create(field="notes", text=SECRET, origin="told").pk,
        "passage": f"{revision.pk}/{Passage.objects.get().position}",
        "token": user.tokens.create(name=SECRET, digest="1").pk,
        "request": request.pk,
        "granted": granted.pk,
        "visit": first.visit,
        "seen": digest_of(agent.version.snapshot.page[-1]),
        "tomorrow": in_days(1).isoformat(),
    }


def state_of(user):
    tables = [
        (Session, "user", "title is_pinned deleted_at"),
        (Run, "user", "status replaced_by"),
        (ToolCall, "requester", "state"),
        (Signature, "call__requester", "approves"),
        (UserFile, "owner", "sessions"),
        (MemoryProfile, "user", "enabled"),
        (UserMemory, "profile__user", "text"),
        (ApiToken, "user", "revoked_at"),
        (AccessRequest, "requester", "state"),
        (EmbeddedVisit, "user", "origin"),
    ]
    return [
        set(table.objects.filter(**{whose: user}).values_list("pk", *columns.split()))
        for table, whose, columns in tables
    ]


def filled(probes, things):
    for methods, path, *body in probes:
        given = body[0].items() if body else ()
        values = {name: v.format(**things) if isinstance(v, str) else v for name, v in given}
        yield methods.split(), path.format(**things), values


def rpc(person, method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return person.send("POST", AGENT + "/a2a", body, **{"A2A-Version": "1.0"}).text


def try_protocols(person, things, model):
    """Each way to the first user's things, and whether it led this person there."""
    name, waiting, unsent = person.user.username, things["waiting"], things["unsent"]

    def is_heard(path, body, **headers):
        """Whether the secret reached the model, or came back."""
        model.requests.clear()
        answer = person.send("POST", path, body, **headers)
        return SECRET in f"{answer.text}{model.requests}"

    def message(part, **ids):
        return {"role": "ROLE_USER", "messageId": uuid.uuid4().hex, "parts": [part], **ids}

    def a2a(*args, **ids):
        body = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage"}
        body["params"] = {"message": message(*args, **ids)}
        return is_heard(AGENT + "/a2a", body, **{"A2A-Version": "1.0"})

    def agui(thread, **fields):
        return {"threadId": thread, "runId": name, "messages": [], **fields}

    hello = [{"id": "hello", "role": "user", "content": "Hello"}]
    again = {"X-Stainless-Retry-Count": "1"}
    resume = [{"interruptId": things["call"], "status": "resolved"}]
    tasks = {"id": str(things["run"])}
    return {
        "session key": is_heard(AGENT + "/runs", {"message": "Hi", "session": "kept"}),
        "file": is_heard(AGENT + "/runs", {"message": "Hi", "files": [unsent]}),
        "repeat": is_heard(AGENT + "/runs", {"message": "Hi"}, **{"Idempotency-Key": "once"}),
        "thread": is_heard(AGENT + "/agui", agui("kept", messages=hello)),
        "resume": is_heard(AGENT + "/agui", agui("waits", resume=resume)),
        "context": a2a({"text": "Hi"}, contextId="kept"),
        "upload": a2a({"url": f"{API}/files/{unsent}/content"}),
        "answer": a2a({"text": "Hi"}, taskId=waiting),
        "task": SECRET in rpc(person, "GetTask", **tasks),
        "tasks": SECRET in rpc(person, "ListTasks"),
        "retry": str(things["retried"]) in person.send("POST", OPENAI, HELLO, **again).text,
        "cancel": "CANCELED" in rpc(person, "CancelTask", id=waiting),
        "subscribe": "has ended" in rpc(person, "SubscribeToTask", **tasks),
    }


@pytest.mark.timeout(300)
def test_a_second_user_reaches_nothing_that_the_first_can(api, agent, model):
    first, second = Person(api("first", "readers")), Person(api("second", "operators"))
    things = things_of(first, agent, model)
    before, faults = state_of(first.user), []

    for _methods, path, body in filled([*PRIVATE, *FOR_THE_OWNER], things):
        is_embeddable = path.startswith(("/chat/", "/pages/", "/approvals/"))
        for where in [path, f"/embed/visits/{second.visit}{path}"][: 1 + is_embeddable]:
            for method in METHODS:
                answer = second.send(method, where, body)
                if answer.status not in (401, 403, 404, 405) or SECRET in answer.text:
                    faults.append(f"The second user got {answer.status} for {method} {where}")
    for path in (each.format(**things) for each in [*LISTS, *COMMON]):
        for method in METHODS:
            answer = second.send(method, path)
            if answer.status >= 500 or SECRET in answer.text:
                faults.append(f"The second user read {method} {path}")
    faults += [way for way, got in try_protocols(second, things, model).items() if got]
    assert state_of(first.user) == before

    # The refusals mean something only if the same requests work for those who may make them.
    for person, probes in ((first, PRIVATE), (Person(api("owner")), FOR_THE_OWNER)):
        for methods, path, body in filled(probes, things):
            for method in methods:
                with nullcontext() if route_of(path) in STREAMS else undone():
                    answer = person.send(method, path, body)
                if answer.status >= 400:
                    faults.append(f"Its own user got {answer.status} for {method} {path}")
    for path in (each.format(**things) for each in LISTS):
        if SECRET not in first.send("GET", path).text:
            faults.append(f"The first user finds nothing at {path}")
    # Or the model would hear the secret from memory, whatever else it was given.
    UserMemory.objects.all().delete()
    faults += [f"own {way}" for way, got in try_protocols(first, things, model).items() if not got]
    assert not faults, "\n".join(faults)


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
