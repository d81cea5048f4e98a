"""What the designer and REST ask of the server."""

import pytest
from django.test import Client
from django.utils import timezone
from pydantic import BaseModel

from agents.pages.saving import Design
from config.core import exact_json
from config.core.console.base import page_of
from config.core.models import AuditEntry
from sessions.models import Run, Session, ToolCall
from tests.support import builders
from tests.support.ledger import Ledger
from tests.support.rest import RestClient

PAGE = "/agents/payments/page"
NOTE = {"kind": "text", "name": "note", "text": "Hello"}
PAY = {"kind": "button", "name": "pay", "label": "Pay", "action": "tool", "tool": "ledger.pay"}


class Designer:
    def __init__(self, agent, user):
        self.agent, self.user, self.client = agent, user, Client()
        self.client.force_login(user, "config.accounts.roles.RoleBackend")
        self.reload()

    def reload(self):
        given = self.client.get(page_of(self.agent, "page")).context["given"]
        self.stored = {"opened": given["opened"], "etag": given["etag"]}
        return given["opened"]["page"]

    def send(self, name, page, prompts=(), **more):
        body = {"sketch": {"page": page, "starter_prompts": prompts}, **more}
        return self.client.post(page_of(self.agent, name), body, content_type="application/json")

    def save(self, page, prompts=()):
        return self.send("page_save", page, prompts, **self.stored)

    def samples(self, tool):
        return self.client.get(page_of(self.agent, "page_samples"), {"tool": tool}).json()


@pytest.fixture
def editor(agent):
    user = builders.person("editor", "operators")
    return Designer(builders.change(agent, owner=user), user)


def test_rest_replaces_the_page_for_editors_only_and_never_over_a_newer_one(editor):
    rest, other = RestClient(editor.user), RestClient(builders.person("other", "operators"))
    read = rest.get(PAGE).json()
    amount = exact_json.Number("12345678901234567890.10")
    page = [NOTE, {**PAY, "arguments": {"payee": "A", "amount": amount}}]

    def put(client, etag, /, **body):
        return client.call("PUT", PAGE, exact_json.encode(body), **{"If-Match": etag})

    assert put(other, "*", page=page).status_code == 403
    assert Designer(editor.agent, other.user).save([NOTE]).status_code == 403
    assert put(rest, "", page=page).status_code == 428
    assert "twice" in put(rest, "*", page=[NOTE, NOTE]).json()["detail"]
    saved = put(rest, read["etag"], **read | {"page": page, "starter_prompts": [" Hi ", ""]})
    assert '"amount":12345678901234567890.10' in saved.text
    assert saved["ETag"] == other.get(PAGE)["ETag"] != read["etag"]

    assert put(rest, saved["ETag"], page=[NOTE]).json()["starter_prompts"] == ["Hi"]
    stale = put(rest, saved["ETag"], page=[])
    assert (stale.status_code, list(stale.json()["differences"])) == (412, ["page"])
    entries = AuditEntry.objects.filter(action__startswith="pagecomponent.")
    assert [entry.actor for entry in entries] == ["editor"] * 3
    history = editor.client.get(page_of(editor.agent, "history")).text
    assert "Deleted page component: payments: pay" in history


def test_a_buttons_arguments_keep_their_digits_and_types(editor):
    typed = {"payee": "007", "amount": "12,345,678,901,234,567.10", "account": "", "memo": "1"}
    arguments = {name: {"typed": text} for name, text in typed.items()}
    assert editor.save([{**PAY, "arguments": arguments}]).status_code == 200
    [button] = editor.reload()
    assert editor.save([button | {"label": "Pay now"}]).status_code == 200

    def stored():
        return exact_json.dumps(Design.of(editor.agent).page[0].arguments)

    assert stored() == '{"payee":"007","amount":12345678901234567.10,"memo":"1"}'
    [button] = editor.reload()
    button["arguments"]["amount"] = {"typed": "12345678901234567.1"}
    editor.save([button])
    assert '"amount":12345678901234567.1,' in stored()


def test_each_fault_is_placed_at_its_setting_and_the_rest_is_previewed(editor):
    fields = [
        {"name": "sum", "label": "Sum", "type": "money", "maximum": "lots"},
        {"name": "Day", "label": ""},
    ]
    page = [
        NOTE,
        {"kind": "form", "name": "ask", "title": "Ask", "fields": fields},
        {"kind": "button", "name": "open", "label": "Open", "action": "form", "form": "ask"},
        {"kind": "button", "name": "lost", "label": "Lost", "action": "form", "form": "gone"},
        {**PAY, "arguments": {"amount": {"typed": "1,000"}}},
        NOTE,
        {"kind": "approval", "name": "layout", "tool": "ledger.gone"},
        {"kind": ["no such kind"]},
    ]
    samples = {"ledger.pay": "{"}
    checked = editor.send("page_check", page, ["x" * 4001], samples=samples).json()

    assert {".".join(map(str, fault["where"])) for fault in checked["faults"]} == {
        "starter_prompts",
        "1.fields.0.maximum",
        "1.fields.1.name",
        "1.fields.1.label",
        "3.form",
        "4.arguments.amount",
        "5.name",
        "7",
    }
    assert [problem["where"] for problem in checked["problems"]] == [[6]]
    assert "Not valid JSON" in checked["samples"]["ledger.pay"]["fault"]
    assert "Hello" in checked["preview"]
    assert editor.save(page).status_code == 400
    assert not editor.agent.components.exists()


def test_a_stale_save_keeps_both_peoples_changes(editor):
    a, b, c, d, e = ({**NOTE, "name": name} for name in "abcde")
    editor.save([a, b, c])
    editor.reload()
    Designer(editor.agent, editor.user).save([d, a | {"text": "Theirs"}, c], ["Their prompt"])

    refused = editor.save([c | {"text": "Mine too"}, a | {"text": "Mine"}, b, e])

    answer = refused.json()
    assert refused.status_code == 409
    assert [component.name for component in Design.of(editor.agent).page] == ["d", "a", "c"]
    merged = [(each["name"], each["text"]) for each in answer["merged"]["page"]]
    assert merged == [("d", "Hello"), ("c", "Mine too"), ("a", "Mine"), ("e", "Hello")]
    assert answer["merged"]["starter_prompts"] == ["Their prompt"]
    assert "<ins>Theirs</ins>" in answer["notice"]
    assert "your version: Text “a”." in answer["notice"]


class Statement(BaseModel):
    account: str
    balance: float
    entries: int


def test_a_sample_comes_from_the_schema_or_ones_own_playground_and_no_other_run(db, model):
    def statements() -> list[Statement]:
        return []

    (ledger := Ledger()).more_tools = [statements]
    with ledger:
        server = builders.add_server(ledger.url)
    user, other = builders.person("editor", "operators"), builders.person("other", "operators")
    agent = builders.draft_agent(builders.add_model(model.api_base), server, owner=user)
    editor, tool = Designer(agent, user), "ledger.statements"

    def call(who, result, **fields):
        session = Session.objects.create(user=who, agent=agent, key=result)
        run = Run.objects.create(session=session, user=who, deadline_at=timezone.now())
        fields = {"rehearsal": True, "state": "succeeded", "position": 0, "arguments": {}} | fields
        ToolCall.objects.create(
            run=run, agent=agent, requester=who, tool=tool, result=result, **fields
        )

    call(user, '{"own": 1.10}')
    call(other, '{"other": 1}')
    call(user, '{"withheld": 1}', review="withheld")
    call(user, '{"real": 1}', rehearsal=False)
    found = editor.samples(tool)

    assert found["playground"] == '{"own": 1.10}'
    checked = editor.send("page_check", [], samples={tool: found["schema"]}).json()
    [rows] = checked["samples"][tool]["places"]
    columns = [(column["label"], column["format"]) for column in rows["columns"]]
    assert columns == [("Account", "text"), ("Balance", "money"), ("Entries", "number")]
