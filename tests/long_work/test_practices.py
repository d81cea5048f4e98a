import json
import uuid
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from config.core.models import AuditEntry
from evolution.models import Practice, TrailStudy
from evolution.practices.studying import queue_daily_studies, request_study
from sessions.models import RejectionCase
from sessions.tips import tips_for
from tests.support import builders
from tests.support.api import pay
from tests.support.writes import add_run, add_write, sign

PRACTICES = "/agents/payments/practices"
CARD = "4111 1111 1111 1111"
DRAFT = {
    "finding": "Zenith's requests named the invoice.",
    "for_requesters": "Name the invoice, as for Zenith.",
    "for_approvers": "Look for the invoice.",
}


def decided(run, reason="", *, minutes=10, **fields):
    """A call that was approved, or rejected for this reason, after so many minutes."""
    asked = {"mode": "before", "asked_at": timezone.now(), "turn": str(uuid.uuid4())}
    call = add_write(run, state="rejected" if reason else "succeeded", **asked | fields)
    sign(call, "approver", "treasury", approves=not reason, reason=reason)
    call.signatures.update(signed_at=call.asked_at + timedelta(minutes=minutes))
    return call


@pytest.fixture
def trails(agent):
    """Two approved at once, one after a round, one by a colleague after two, and one open."""
    builders.change(agent, owner=builders.person("owner", "operators"))
    for _ in range(2):
        decided(add_run(agent))
    decided(run := add_run(agent), "No invoice from Zenith")
    decided(run, arguments={"payee": "Acme", "memo": "INV-1"})
    cases = []
    for reason in ("no invoice from  zenith.", f"Attach the bill for {CARD}"):
        call = decided(add_run(agent), reason)
        RejectionCase.objects.create(call=call, agent=agent, subject="s", key="A", reason=reason)
        cases.append({"id": str(call.pk)})
    decided(add_run(agent, "colleague"), earlier_cases=cases)
    decided(add_run(agent), "Too early", minutes=120)
    decided(add_run(agent), "Another plan", tool="propose_plan")
    decided(add_run(agent), "Long ago", asked_at=timezone.now() - timedelta(days=100))


def answer(*practices, groups=()):
    return json.dumps({"groups": groups, "practices": practices})


def first_time(*trails, **more):
    return {"kind": "first_time", "trails": trails, **DRAFT, **more}


def study(agent, model, text):
    model.will_say(text)
    request_study(agent, actor=builders.TRUSTED)
    TrailStudy.claim_and_perform(TrailStudy.objects.get().pk)
    return TrailStudy.objects.get()


@pytest.fixture
def proposed(agent, trails, model):
    groups = [{"wording": "Zenith sent no invoice", "topic": "documents", "reasons": ["r1", "r2"]}]
    study(agent, model, answer(first_time("t1", "t2"), groups=groups))
    return Practice.objects.get()


def test_the_figures_need_no_model(agent, trails, model):
    done = study(agent, model, "I cannot help with that.")

    assert (done.state, Practice.objects.count()) == ("failed", 0)
    figures = done.figures
    assert (figures["trails"], figures["first_pass"], figures["rounds"]) == (5, 2, [2, 1, 1, 0])
    assert (figures["median_seconds"], figures["p90_seconds"]) == (600, 7200)
    assert [(each["trails"], each["approved"]) for each in figures["reasons"]] == [
        (2, 2),
        (1, 1),
        (1, 0),
    ]


def test_the_model_groups_reasons_and_code_counts_them(proposed):
    merged, _other = TrailStudy.objects.get().figures["reasons"]

    assert (merged["topic"], merged["trails"], str(merged["mean_rounds"])) == (
        "documents",
        2,
        "2.5",
    )
    assert [len(trail) for trail in proposed.evidence] == [1, 1]


@pytest.mark.parametrize("cited", [("t1", "t2", "t99"), ("t1", "t3"), ("t1", "t1")])
def test_evidence_must_be_real_and_of_its_kind(agent, trails, model, cited):
    assert study(agent, model, answer(first_time(*cited))).state == "done"
    assert not Practice.objects.exists()


def test_the_model_gets_no_values_and_no_masked_numbers(agent, trails, model):
    builders.publish(builders.change(agent, masking=["card"]))

    study(agent, model, answer())

    sent = model.requests[-1]["messages"][1]["content"]
    assert json.loads(sent)["trails"]["t3"]["arguments_changed"] == ["memo"]
    assert "MASKED-CARD" in sent
    assert not any(value in sent for value in (CARD, "Acme", "INV-1", "colleague"))


def test_it_is_studied_daily_and_only_if_there_is_news(agent, trails, model):
    def is_queued():
        queue_daily_studies()
        return TrailStudy.due().exists()

    agent.calls.first().signatures.model.objects.update(signed_at=timezone.now() - timedelta(3))
    assert is_queued()
    study(agent, model, answer())
    TrailStudy.objects.update(requested_at=timezone.now() - timedelta(days=2))
    assert not is_queued()
    decided(add_run(agent))
    assert is_queued()
    study(agent, model, answer())
    TrailStudy.objects.update(requested_at=timezone.now())
    assert not is_queued()


def test_only_those_who_may_read_conversations_see_drafts(agent, proposed, api, client):
    owner, reader = api("owner"), api("reader", "auditors", "conversation_readers")
    client.force_login(owner.user, "config.accounts.roles.RoleBackend")
    tab, one = f"/admin/agents/agent/{agent.pk}/practices/", f"{PRACTICES}/{proposed.pk}"

    seen = [owner.get(PRACTICES), owner.get(f"{PRACTICES}/study"), client.get(tab)]
    for response in (*seen, client.get(f"{tab}{proposed.pk}/")):
        assert (response.status_code, "zenith" in response.text.lower()) == (200, False)
    assert "Missing documents" in seen[-1].text
    assert client.get(f"{tab}{proposed.pk}/evidence/").status_code == 403
    assert owner.post(f"{one}/accept").status_code == 403
    assert api("requester").get(PRACTICES).status_code == 403
    assert not AuditEntry.objects.filter(action="practices.read").exists()

    assert reader.get(PRACTICES).json()["results"][0]["draft"] == DRAFT
    assert AuditEntry.objects.get(action="practices.read").actor == "reader"
    assert reader.post(f"{one}/accept").status_code == 403


def test_tips_show_from_acceptance_to_dismissal(agent, proposed, api, model):
    owner, one = api("owner"), f"{PRACTICES}/{proposed.pk}"
    assert tips_for("payments", "approvers", "ledger.pay") == []
    assert owner.post(f"{one}/accept", json={"for_approvers": " "}).status_code == 400

    owner.post(f"{one}/accept", json={"for_approvers": "Check it"}).raise_for_status()
    stale = owner.post(f"{one}/accept", json={"for_approvers": "Other", "revision": 1})

    assert stale.status_code == 409
    assert tips_for("payments", "approvers", "ledger.pay") == ["Check it"]
    assert tips_for("payments", "approvers", "ledger.other") == []
    assert tips_for("payments", "requesters") == []

    owner.post(f"{one}/dismiss").raise_for_status()
    assert tips_for("payments", "approvers", "ledger.pay") == []
    actions = AuditEntry.objects.filter(action__startswith="practice.").order_by("number")
    assert [entry.action for entry in actions] == ["practice.accepted", "practice.dismissed"]


def test_a_new_study_replaces_proposals_and_repeats_no_dismissed_one(agent, proposed, model):
    builders.change(proposed, state="dismissed")
    for finding in ("First", "Second"):
        study(agent, model, answer(first_time("t1", "t2"), first_time("t1", "t2", finding=finding)))

    assert [each.draft["finding"] for each in Practice.objects.filter(state="proposed")] == [
        "Second"
    ]


def test_an_editor_makes_tips_of_a_study(agent, trails, model, jobs, server, requester, open_page):
    TrailStudy.objects.get_or_create(agent=agent, defaults={"state": "done", "due_at": None})
    page = open_page(server, builders.person("owner", "conversation_readers"))
    model.will_say(answer(first_time("t1", "t2")))
    page.goto(f"/admin/agents/agent/{agent.pk}/practices/")
    page.get_by_role("button", name="Study now").click()
    expect(page.get_by_text(DRAFT["finding"])).to_be_visible()
    expect(page.locator(".cs-figures")).to_contain_text("40%")

    page.get_by_role("link", name="Evidence: 2 trails").click()
    expect(page.locator(".cs-trail tbody tr")).to_have_count(2)
    assert AuditEntry.objects.get(action="evidence.read").actor == "owner"
    page.go_back()
    page.get_by_role("link", name="Review and accept").click()
    page.get_by_label("Tip for requesters").fill("Name the <invoice>.")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("The tips show from now on")).to_be_visible()

    approval = requester.ask(pay(7))["approvals"][0]
    page = open_page(server, requester.user)
    page.goto("/chat/payments/")
    expect(page.locator(".tips")).to_contain_text("Name the <invoice>.")
    page.goto(f"/approvals/{approval['id']}/")
    expect(page.locator(".tips")).to_contain_text(DRAFT["for_approvers"])
