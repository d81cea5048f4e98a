"""Findings, and cases made from runs, samples and the form."""

import json
import uuid
from collections import Counter
from datetime import timedelta
from itertools import islice

import pytest
from django.test import Client
from django.utils import timezone

from config.accounts.caller import Caller
from config.accounts.tokens import issue_token
from config.core.models import AuditEntry
from evolution.datasets.sampling import sample_due_agents, spread
from evolution.models import EvalCase, EvalSettings, Finding
from sessions.deleting import delete_session
from sessions.models import Feedback
from sessions.outcomes.summaries import summarise_again, summarise_runs
from tests.support import builders
from tests.support.writes import add_run, add_write

API = "/api/v1/agents/payments"


def client_of(username, *groups, **fields):
    user = builders.person(username, *groups, **fields)
    client = Client(headers={"Authorization": f"Bearer {issue_token(user, actor=Caller.of(user))}"})
    client.force_login(user, "config.accounts.roles.RoleBackend")
    return client


def post(client, path, body=None, method="post"):
    return getattr(client, method)(API + path, body or {}, content_type="application/json")


@pytest.fixture
def owner(agent):
    builders.change(agent, owner=builders.person("owner", "operators"))
    EvalSettings.objects.create(agent=agent, finding_percent=0)
    return client_of("owner")


@pytest.fixture
def curator(db):
    return client_of("curator", "auditors", "case_curators", "conversation_readers")


@pytest.fixture
def pages(agent):
    return f"/admin/agents/agent/{agent.pk}/quality"


def ran(agent, text="Pay Acme", user="requester", before=(), **feedback):
    run = add_run(agent, user, stopped_at=timezone.now())
    earlier = run.session.runs.create(
        user=run.user,
        message_id="0",
        status="completed",
        deadline_at=timezone.now(),
        needs_summary=False,
    )
    for kind, said in before:
        earlier.blocks.create(session=run.session, kind=kind, text=said)
    run.blocks.create(session=run.session, kind="user", text=text)
    run.blocks.create(session=run.session, kind="assistant", text="Done.")
    judge(run, **feedback)
    return run


def judge(run, **feedback):
    Feedback.objects.update_or_create(run=run, defaults=feedback)
    summarise_again(run.pk)
    summarise_runs()


def test_a_finding_follows_its_runs_label(agent, owner):
    run = ran(agent)
    assert not Finding.objects.exists()
    judge(run, liked=False)
    assert Finding.objects.get().outcome == "disliked"
    judge(run, liked=True)
    assert not Finding.objects.exists()


def test_a_dismissed_sample_reopens_on_a_thumbs_down(agent, owner):
    builders.change(agent.eval_settings, finding_percent=100)
    run = ran(agent)
    assert post(owner, f"/findings/{run.finding.pk}/dismiss").json()["state"] == "dismissed"
    judge(run)
    assert owner.get(f"{API}/findings").json()["results"] == []
    judge(run, liked=False)
    assert len(owner.get(f"{API}/findings?outcome=disliked").json()["results"]) == 1
    assert owner.get(f"{API}/findings?outcome=odd").json()["field"] == "outcome"


def test_another_persons_run_needs_the_permission_and_is_audited(agent, owner, curator, pages):
    theirs = ran(agent, "Salary of the director", liked=False)
    mine = ran(agent, "My own question", "owner", liked=False)

    page = owner.get(f"{pages}/findings/").text
    assert "My own question" in page
    assert "Salary" not in page + owner.get(f"{API}/findings").text
    assert post(owner, "/eval-cases/from-run", {"run": str(theirs.pk)}).status_code == 404
    assert not AuditEntry.objects.filter(action="conversation.read").exists()

    assert "Salary" in curator.get(f"{pages}/findings/").text
    read = AuditEntry.objects.get(action="conversation.read").payload["runs"]
    assert read == [str(mine.pk), str(theirs.pk)]
    [case] = post(curator, "/eval-cases/from-run", {"run": str(theirs.pk)}).json()["cases"]
    assert owner.get(f"{API}/eval-cases/{case}").status_code == 404
    assert "Salary" not in owner.get(f"{API}/eval-cases/export").text


def test_one_click_keeps_context_released_results_and_feedback(agent, owner, pages):
    before = [("user", "Hello"), ("assistant", "Hi")]
    run = ran(agent, user="owner", before=before, liked=False, reason="Name the invoice")
    add_write(run, tool="ledger.balance", is_write=False, result="80")
    add_write(run, tool="ledger.whoami", mode="after", review="withheld", result="private")
    click = f"{pages}/findings/{run.finding.pk}/case/"

    assert "ledger.balance" in owner.post(click, follow=True).text
    case = EvalCase.objects.get()
    assert [(said.role, said.content) for said in case.content.history] == before
    assert [call.result for call in case.content.recorded] == ["80"]
    assert (case.content.input, case.content.expected) == ("Pay Acme", "Name the invoice")
    assert Finding.objects.get().state == "case"

    post(owner, f"/eval-cases/{case.pk}", {"checks": [{"contains": "x"}]}, "patch")
    owner.post(click)
    assert EvalCase.objects.get().content.history


def test_deleting_a_conversation_removes_its_findings_and_cases_for_good(agent, owner):
    run = ran(agent, user="owner", liked=False)
    assert post(owner, "/eval-cases/from-run", {"run": str(run.pk)}).json()["added"] == 1

    delete_session(run.session_id, actor=Caller.of(run.user))
    judge(run, liked=False)

    assert (Finding.objects.count(), EvalCase.objects.count()) == (0, 0)
    assert post(owner, "/eval-cases/from-run", {"run": str(run.pk)}).status_code == 404


def test_editors_fill_the_hidden_tier_but_only_a_curator_reads_it(agent, owner, curator, pages):
    added = post(owner, "/eval-cases", {"input": "Sealed question", "tier": "hidden"}).json()
    assert added == {"added": 1, "already_there": 0, "cases": []}
    one = f"/eval-cases/{EvalCase.objects.get().pk}"
    builders.person("owner", "case_curators")

    for client in (
        owner,
        client_of("administrator", is_superuser=True),
        client_of("p", "publishers"),
    ):
        paths = [API + path for path in ("/eval-cases", "/eval-cases/export", one)]
        paths += [f"{pages}/cases/?tier=hidden", f"{pages}/cases/{EvalCase.objects.get().pk}/"]
        assert not any("Sealed" in client.get(path).text for path in paths)
        assert post(client, one, {"tier": "core"}, "patch").status_code in (403, 404)
        assert client.delete(API + one).status_code in (403, 404)
    assert owner.get(f"{API}/eval-cases/totals").json()["hidden"] == 1
    assert post(owner, "/eval-cases", {"input": "sealed  QUESTION"}).status_code == 409
    assert "Sealed" not in str(list(AuditEntry.objects.values_list("payload")))

    assert "Sealed" in curator.get(f"{pages}/cases/").text
    assert curator.get(f"{API}/eval-cases/export").text == ""
    assert post(curator, one, {"tier": "core"}, "patch").json()["tier"] == "core"
    assert post(owner, one, {"tier": "hidden"}, "patch").status_code == 403
    assert owner.delete(API + one).status_code == 204


def form_of(*checks, **fields):
    rows = {
        f"checks-{number}-{name}": value
        for number, check in enumerate(checks)
        for name, value in zip(("kind", "value", "detail"), check, strict=False)
    }
    counts = {"checks-TOTAL_FORMS": len(checks), "checks-INITIAL_FORMS": 0}
    return {"input": "Pay Acme", "tier": "core"} | counts | rows | fields


def test_checks_are_typed_without_json_and_survive_an_unchanged_save(agent, owner, pages):
    call = ("tool_called", "ledger.pay", 'amount = 10.50\r\naccount = 00420\r\nref = "7"')
    typed = form_of(("number", "1.250,5", "0.01"), call, ("contains", ""))
    assert owner.post(f"{pages}/cases/new/", typed).status_code == 302

    [shown] = json.loads(owner.get(f"{API}/eval-cases").text, parse_float=str)["results"]
    arguments = {"amount": "10.50", "account": "00420", "ref": "7"}
    assert shown["checks"] == [
        {"number": {"value": "1250.5", "tolerance": "0.01"}},
        {"tool_called": {"tool": "ledger.pay", "arguments": arguments}},
    ]
    path = f"{pages}/cases/{shown['id']}/"
    rows = [row.values() for row in owner.get(path).context["checks"].initial]
    assert owner.post(path, form_of(*rows, revision=shown["revision"])).status_code == 302
    assert not AuditEntry.objects.filter(action="case.changed").exists()


def test_a_stale_or_bad_form_keeps_what_was_typed(agent, owner, pages):
    [case] = post(owner, "/eval-cases", {"input": "First"}).json()["cases"]
    opened = owner.get(f"{API}/eval-cases/{case}").json()["revision"]
    post(owner, f"/eval-cases/{case}", {"input": "Their wording"}, "patch")
    path = f"{pages}/cases/{case}/"

    stale = owner.post(path, form_of(input="My wording", revision=opened)).text
    bad = owner.post(path, form_of(("number", "1,250"), input="My wording")).text

    assert all(text in stale for text in ("Someone else", "Their wording", "My wording"))
    assert all(text in bad for text in ("plain number", "My wording"))
    assert EvalCase.objects.get().content.input == "Their wording"


def test_renewal_counts_new_content_but_not_a_move(agent, owner):
    ids = [post(owner, "/eval-cases", {"input": str(n)}).json()["cases"][0] for n in range(4)]
    EvalCase.objects.update(renewed_at=timezone.now() - timedelta(days=31))
    post(owner, f"/eval-cases/{ids[0]}", {"tier": "core"}, "patch")
    post(owner, f"/eval-cases/{ids[1]}", {"expected": "Politely"}, "patch")

    assert owner.get(f"{API}/eval-cases/totals").json()["renewed_percent"] == 25


@pytest.mark.parametrize("rare", range(4))
def test_a_rare_value_of_any_trait_is_sampled_early(rare):
    strata = {uuid.uuid4(): (0, 0, 0, 0) for _ in range(200)}
    strata[odd := uuid.uuid4()] = tuple(int(trait == rare) for trait in range(4))

    assert odd in islice(spread(strata), 2)


def test_the_weekly_sample_is_spread_and_taken_once(agent, owner, pages):
    for number in range(6):
        ran(agent, f"Question {number}")
    disliked, paying = ran(agent, "Bad", liked=False), ran(agent, "Pay")
    add_write(paying)
    opened = owner.get(f"{pages}/cases/sampling/").context["form"]["opened"].value()
    chosen = {"finding_percent": 0, "samples_per_week": 3, "hidden_percent": 100, "opened": opened}
    assert owner.post(f"{pages}/cases/sampling/", chosen).status_code == 302

    sample_due_agents()
    sample_due_agents()
    judge(disliked, liked=False)

    cases = EvalCase.objects.all()
    assert Counter(case.tier for case in cases) == {"hidden": 3}
    assert {disliked.pk, paying.pk} < {case.source_run_id for case in cases}
    assert cases.get(source_run=paying).intent == "ledger.pay"
    assert not Finding.objects.exists()
