import json
import uuid
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from config.core import exact_json
from config.core.models import AuditEntry
from tests.support import builders
from tests.support.api import pay
from tests.support.writes import add_run, add_write, sign

REGISTER = "/admin/agent_sessions/write/"


@pytest.fixture
def auditor(sign_in):
    return sign_in("auditor", "auditors")


@pytest.fixture
def run(draft):
    builders.publish(draft)
    return add_run(draft)


def found(client, **search):
    response = client.get(REGISTER, search)
    assert response.context["form"].errors == {}
    return [shown.row.idempotency_key for shown in response.context["writes"]]


def test_an_auditor_follows_real_payments_and_exports_them(agent, api, ledger, server, open_page):
    approvers = [api(f"approver{number}", "treasury") for number in (1, 2)]
    builders.add_rule(agent, "before", ("amount", "gt", 10_000), approvers="treasury", quorum=2)
    builders.add_rule(agent, "none", ("amount", "lte", 50))
    builders.add_rule(agent, "deny", ("payee", "eq", "Blocked"))
    builders.publish(agent)
    requester = api("requester")
    for message in (pay(5), pay(6, "Blocked"), 'call balance {"account": "1001"}'):
        requester.ask(message)
    approvers[0].reject(requester.ask(pay(20_000))["approvals"][0], "No invoice")
    ledger.drops_next_reply = True
    [lost] = requester.ask(pay(7))["approvals"]
    requester.finished({"id": requester.record(lost, True).json()["run"]})
    large = requester.ask(pay("1234567890123456.78"))
    for approver in approvers:
        approver.approve(large["approvals"][0])
    requester.finished(large)
    approvers[0].user.groups.clear()

    page = open_page(server, builders.person("auditor", "auditors"))
    page.goto(REGISTER)
    with page.expect_download() as export:
        page.get_by_role("button", name="JSON Lines").click()
    rows = [exact_json.loads(line) for line in export.value.path().read_bytes().splitlines()]
    assert [(r["mode"], r["state"], r["outcome_recorded_by"]) for r in rows] == [
        ("before", "succeeded", None),
        ("none", "succeeded", "requester"),
        ("before", "rejected", None),
        ("deny", "denied", None),
        ("none", "succeeded", None),
    ]
    assert rows[0]["idempotency_key"] == ledger.payments[-1].headers["idempotency-key"]
    assert (rows[0]["version"], rows[0]["run"]) == (2, large["id"])
    assert [(s["username"], s["groups"]) for s in rows[0]["signers"]] == [
        ("approver1", ["treasury"]),
        ("approver2", ["treasury"]),
    ]

    page.get_by_role("searchbox", name="Search").fill("1234567890123456.78")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="1 write")).to_be_visible()
    page.locator(".cs-register a").click()
    expect(page.locator(".values .number")).to_have_text("1234567890123456.78")
    steps = ["requested", "signed", "signed", "approved", "sending", "succeeded"]
    expect(page.locator(".cs-write summary")).to_have_text([f"call.{step}" for step in steps])


@pytest.mark.parametrize("role", ["operators", "publishers", "integrators"])
def test_other_roles_cannot_open_or_export_it(sign_in, run, role):
    call, client = add_write(run), sign_in("other", role)

    assert client.get(REGISTER).status_code == 403
    assert client.get(f"{REGISTER}{call.pk}/").status_code == 403
    assert client.post(f"{REGISTER}export/", {"format": "csv"}).status_code == 403
    assert client.post("/admin/core/auditentry/verify/").status_code == 403


def test_reads_and_rehearsals_are_left_out_and_nothing_can_be_changed(administrator, run):
    write = add_write(run)
    others = [add_write(run, is_write=False), add_write(run, rehearsal=True)]

    assert found(administrator) == [write.pk]
    for path in (*(call.pk for call in others), f"{write.pk}/delete", "add"):
        assert administrator.get(f"{REGISTER}{path}/").status_code == 404


@pytest.mark.parametrize(
    "reference", ["INV-0042", 'the "A" bill', "a\\b", "50%", "a_c", "发票一号", "<b>'&", "a\tb"]
)
def test_a_reference_is_found_wherever_and_however_it_is_stored(auditor, run, reference):
    add_write(run, arguments={"memo": "abc 500 ab INV-0043 发票二号"}, result="the A bill")
    places = [
        {"arguments": {"lines": [{"invoice": reference}]}},
        {"arguments": {"body": json.dumps({"invoice": reference})}},
        {"result": f"Booked {reference}."},
        {"result": json.dumps({"invoice": reference})},
        {"explanation": reference},
    ]
    calls = [add_write(run, **place) for place in places]
    sign(signed := add_write(run), "approver1", reason=reference)

    assert set(found(auditor, q=reference)) == {call.pk for call in (*calls, signed)}


def test_people_groups_and_ids_are_references_too(auditor, run, draft):
    add_write(run)
    key = uuid.uuid4()
    call = add_write(
        add_run(draft, "clerk", idempotency_key=str(key)), recorded_by=builders.person("checker")
    )
    sign(call, "approver1", "财务部", "treasury")
    sign(call, "approver2", "treasury")
    ids = [form for each in (call.pk, call.run_id, key) for form in (str(each), each.hex.upper())]

    for phrase in ("CLERK", "checker", "approver", "财务", "treasury", str(call.pk)[:13], *ids):
        assert found(auditor, q=phrase) == [call.pk], phrase


def test_filters_combine_and_days_are_the_readers_own(auditor, run, draft):
    builders.change(auditor.user, time_zone="Asia/Shanghai")
    builders.publish(other := builders.draft_agent(draft.model, slug="other"))
    late = add_write(run, created_at=datetime(2026, 3, 31, 16, 30, tzinfo=UTC))
    approved = add_write(run, mode="before")
    rejected = add_write(run, mode="before", state="rejected", sent_at=None)
    elsewhere = add_write(add_run(other), tool="ledger.balance", mode="after")

    assert found(auditor, since="2026-04-01", until="2026-04-01") == [late.pk]
    assert found(auditor, until="2026-03-31") == []
    assert found(auditor, sign_off="automatic") == [late.pk]
    assert found(auditor, sign_off="approved", agent="payments") == [approved.pk]
    assert found(auditor, state="rejected") == [rejected.pk]
    assert found(auditor, agent="other") == found(auditor, tool="ledger.balance") == [elsewhere.pk]


@pytest.mark.parametrize(
    "search",
    [
        {"q": "a\0"},
        {"q": "x" * 301},
        {"state": "odd"},
        {"until": "9999-12-31"},
        {"since": "2026-02-01", "until": "2026-01-01"},
    ],
)
def test_a_bad_search_is_explained_and_neither_lists_nor_exports(auditor, run, search):
    add_write(run)
    response = auditor.get(REGISTER, search)

    assert (len(response.context["form"].errors), response.context["writes"]) == (1, [])
    export = auditor.post(f"{REGISTER}export/", {"format": "csv"}, query_params=search)
    assert export.status_code == 400


def test_more_rows_take_no_more_queries_and_paging_keeps_the_search(auditor, run):
    counts = []
    for rows in (1, 60):
        for number in range(rows):
            sign(add_write(run), f"approver{number}", "treasury")
        with CaptureQueriesContext(connection) as queries:
            response = auditor.get(REGISTER, {"q": "Acme"})
        counts.append(len(queries))

    assert counts[0] == counts[1]
    assert "?q=Acme&amp;page=2" in response.text
    assert len(found(auditor, q="Acme", page=2)) == 11


def test_text_in_a_row_stays_text(auditor, run):
    tag = "<img src=x>"
    sign(call := add_write(run, arguments={tag: tag}, result=tag), "approver1", tag, reason=tag)

    for path in (REGISTER, f"{REGISTER}{call.pk}/"):
        text = auditor.get(path).text
        assert (tag in text, "&lt;img src=x&gt;" in text) == (False, True)


def test_verify_names_an_altered_entry(auditor, run):
    def verify():
        return auditor.post("/admin/core/auditentry/verify/", follow=True).text

    assert f"is whole: {AuditEntry.objects.count()} entries" in verify()
    AuditEntry.objects.filter(number=2).update(actor="someone else")
    assert "Entry 2 was altered." in verify()
