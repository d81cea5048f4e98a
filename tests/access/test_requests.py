import csv
import io
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.business.scope import out_of_scope
from agents.live import live_agent, live_tool, usable_agent
from agents.models import AccessRequest, KnowledgeBase, ToolRestriction
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.errors import NotFound
from config.core.installation import read_live_stamp, renew_live_stamp
from config.core.models import AuditEntry, Notice
from tests.access.steps import ask, give, in_days
from tests.console.forms import submit
from tests.support import builders
from tests.support.business import add_kind, grant


@pytest.fixture
def agent(draft):
    """With a restricted tool and a kind, all three open to requests."""
    builders.change(draft, open_to_everyone=False, requestable=True)
    builders.person("approver", "treasury"), builders.person("chair", "board")
    builders.add_rule(draft, "before", approvers="treasury", escalate_to="board")
    builders.publish(draft)
    ToolRestriction.objects.create(tool=builders.tool("ledger.pay"), requestable=True)
    return draft


@pytest.fixture
def kind(agent):
    return add_kind(on=[("ledger.pay", "payee")], owner=agent.owner, requestable=True)


def test_asking_and_deciding_on_the_pages_tells_both_people(
    agent, kind, operator, sign_in, settings
):
    settings.EMAIL_HOST = "mail.invalid"
    builders.change(operator.user, email="owner@example.com")
    clerk = sign_in("clerk", email="clerk@example.com")
    form = clerk.get("/chat/payments/", follow=True)
    assert submit(form, reason=" ").status_code == 400
    assert submit(form, reason="Month <end>").url == "/access/"
    assert "Month &lt;end&gt;" in submit(form, reason="Month <end>").text  # Refused, and kept.
    submit(clerk.get("/access/ask/kind/entity/?codes=DE01&codes=FR01&codes=XX"), reason="Audit")
    values, entry = AccessRequest.objects.all()

    assert "clerk asks for access to “Payments”" in operator.get("/admin/").text
    assert "wait for you: 2" in operator.get("/chat/").text
    page = operator.get(page_of(values))
    assert "cannot be granted: XX" in page.text
    assert "within the next 366 days" in submit(page, grant="", last_day="2020-01-01").text
    submit(page, grant="", codes=["DE01"], last_day=in_days(3).date())
    assert "closed already" in submit(page, decline="", reason="Too late").text
    submit(operator.get(page_of(entry)), decline="", reason="Ask in March")

    values.refresh_from_db()
    assert (values.granted_codes, values.ends_at.date()) == (["DE01"], in_days(3).date())
    assert "Ask in March" in clerk.get("/chat/").text
    assert "Asked for it; granted by operator" in clerk.get("/access/").text
    assert [(n.address[:5], n.subject) for n in Notice.objects.order_by("pk")] == [
        ("owner", "clerk asks for access to “Payments”"),
        ("owner", "clerk asks for access to “Entity”"),
        ("clerk", "Granted: your access to “Entity”"),
        ("clerk", "Declined: your access to “Payments”"),
    ]
    clerk.post(f"/access/requests/{values.pk}/withdrawal")
    assert "granted by operator" not in clerk.get("/access/").text


def test_only_what_owners_offer_is_shown(agent, kind, sign_in, rest):
    builders.publish(builders.draft_agent(agent.model, slug="secret", open_to_everyone=False))
    add_kind("hidden")
    clerk, page = rest("clerk"), sign_in("clerk")

    def offered():
        return {o["name"]: o["values"] for o in clerk.get("/access-offers").json()["results"]}

    def answer(topic, name, *codes):
        body = {"topic": topic, "name": name, "codes": codes, "reason": "Why not"}
        return clerk.post("/access-requests", body).status_code

    assert offered() == {"payments": None, "entity": None}
    shown = "".join(page.get(p).text for p in ("/chat/", "/access/", "/access/ask/kind/entity/"))
    assert [word for word in ("Secret", "Hidden", "ledger.pay", "Acme") if word in shown] == []
    closed = [("agent", "secret"), ("kind", "hidden", "DE01"), ("tool", "ledger.pay")]
    assert {answer(*each) for each in closed} == {404}
    assert answer("kind", "entity", "DE01") == answer("kind", "entity", "NO-SUCH") == 200
    assert answer("kind", "entity") == answer("agent", "payments", "DE01") == 400

    builders.change(kind, lists_values=True)
    give(builders.person("clerk"), "agent", "payments")
    assert offered()["entity"]["FR01"] == "Acme SARL"
    assert "ledger.pay" in offered()
    assert {answer("kind", "entity", "FR01")} == {200}


def test_only_another_owner_decides_and_within_what_was_asked(kind, rest):
    owner, admin = rest("operator"), rest("admin", is_superuser=True)
    robot = rest("robot", is_superuser=True, is_service_account=True)
    asked = ask(kind.owner, "kind", "entity", "DE01")

    def answer(client, **body):
        body = {"ends_at": in_days(7).isoformat(), **body}
        return client.post(f"/access-requests/{asked.pk}/grant", body).status_code

    others = [owner, robot, rest("auditor", "auditors"), rest("other", "operators", "integrators")]
    assert list(map(answer, others)) == [403, 403, 403, 404]
    wrong = [{"codes": ["FR01"]}, {"codes": []}, {"ends_at": in_days(400).isoformat()}]
    assert {answer(admin, **body) for body in [*wrong, {"ends_at": None}]} == {400}
    assert [answer(admin), answer(admin)] == [200, 409]
    own = ask(builders.person("admin"), "kind", "entity", "DE01")
    assert admin.post(f"/access-requests/{own.pk}/decline", {"reason": "No"}).status_code == 403


def test_a_cached_grant_ends_on_time_without_a_query(
    agent, kind, monkeypatch, django_assert_num_queries
):
    person = builders.person("clerk")
    base = KnowledgeBase.objects.create(name="policies", agent=agent, follows_agent=True)
    for asked in (["agent", "payments"], ["tool", "ledger.pay"], ["kind", "entity", "DE01"]):
        give(person, *asked)
    clerk, stamp = Caller.of(person), read_live_stamp()
    live, tool = usable_agent(stamp, "payments", clerk), live_tool(stamp, "ledger.pay")
    assert list(out_of_scope(live, tool, clerk, {"payee": "DE01"})) == []
    assert base.can_be_read_by(clerk)

    later = timezone.now() + timedelta(7)
    monkeypatch.setattr(timezone, "now", lambda: later)

    with django_assert_num_queries(0):
        with pytest.raises(NotFound):
            usable_agent(stamp, "payments", clerk)
        assert not live_agent(stamp, "payments").admits(clerk)  # What a sub-agent's start asks.
        assert len(list(out_of_scope(live, tool, clerk, {"payee": "DE01"}))) == 2
    assert not base.can_be_read_by(clerk)


def test_integrators_restrict_a_tool_to_groups_and_people(agent, sign_in, rest):
    named, member = builders.person("named"), builders.person("member", "treasury")
    integrator, balance = sign_in("integrator", "integrators"), builders.tool("ledger.balance")
    assert "Restrict it" in integrator.get(page_of(balance)).text
    form = integrator.get(f"/admin/agents/toolrestriction/add/?tool={balance.pk}")
    assert "Nobody has the username nobody" in submit(form, people="nobody").text
    submit(form, people="named\r\n", groups=[builders.group("treasury").pk])
    assert "named</textarea>" in integrator.get(page_of(balance.restriction)).text

    tool = live_tool(read_live_stamp(), "ledger.balance")
    people = [named, member, builders.person("admin", is_superuser=True)]
    assert [tool.admits(Caller.of(each)) for each in people] == [True, True, False]
    listed = rest("operator").get("/tool-restrictions").json()["results"][1]
    assert (listed["people"], listed["groups"]) == (["named"], ["treasury"])


def rows_of(response):
    async def read():
        return b"".join([chunk async for chunk in response.streaming_content])

    return list(csv.reader(io.StringIO(async_to_sync(read)().decode("utf-8-sig"))))[1:]


def test_the_console_says_who_can_do_what_and_why(agent, kind, operator, sign_in, rest):
    auditor, clerk = (
        sign_in("auditor", "auditors"),
        builders.person("=clerk", "board", "publishers"),
    )
    rest("=clerk")
    grant(kind, "board", "DE01", "FR01")
    agent.scopes.create(kind=kind, codes=["FR01"])
    ToolRestriction.objects.get().groups.add(builders.group("board"))
    end = give(clerk, "agent", "payments", by=operator.user).ends_at.isoformat(timespec="seconds")

    own = rows_of(auditor.get(f"/admin/access/people/{clerk.pk}/?export"))

    assert {row[0] for row in own} == {"'=clerk"}
    assert [row[1:] for row in own[:-1]] == [
        ["agent", "payments", "", "Asked for it; granted by operator", f"{end}"],
        ["tool", "ledger.balance", "payments", "Comes with the agent", ""],
        ["tool", "ledger.pay", "payments", "Member of board", ""],
        ["values", "entity", "DE01, FR01", "Member of board; granted by (system)", ""],
        ["role", "publishers", "", "Member of publishers", ""],
        [
            "approver",
            "treasury",
            "ledger.pay (payments)",
            "Member of board, once a call is escalated",
            "",
        ],
    ]
    assert own[-1][1] == "token"
    assert rows_of(auditor.get("/admin/access/?export&q=publishers")) == own
    through = rows_of(operator.get("/admin/access/agents/payments/?export"))
    assert [row[:4] for row in through] == [
        ["'=clerk", "agent", "payments", ""],
        ["'=clerk", "tool", "ledger.pay", ""],
        ["'=clerk", "values", "entity", "FR01"],
        ["operator", "agent", "payments", ""],
    ]
    assert AuditEntry.objects.filter(action="access.exported").count() == 3
    assert "=clerk" not in operator.get("/admin/access/").text
    assert operator.get("/admin/access/?export").status_code == 403


def test_more_people_take_no_more_queries(agent, kind, sign_in):
    auditor = sign_in("auditor", "auditors")

    def count_with(names):
        for name in names:
            give(person := builders.person(name, name), "agent", "payments")
            grant(kind, person, "DE01")
        renew_live_stamp()
        with CaptureQueriesContext(connection) as queries:
            for path in ("", "?export", "agents/payments/"):
                assert auditor.get(f"/admin/access/{path}").status_code == 200
        return len(queries)

    assert count_with("ab") >= count_with("cdefg")
