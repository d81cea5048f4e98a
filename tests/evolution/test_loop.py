"""From a thumbs-down to a promoted version, on a real server. Only the model is fake."""

import pytest
from playwright.sync_api import expect

from config.core.console.base import page_of
from evolution.models import EvalSettings
from gray_release.checking import check_releases
from gray_release.models import Release
from sessions.models import Feedback
from sessions.outcomes.summaries import summarise_again, summarise_runs
from tests.evolution.prompted_model import (  # noqa: F401
    FLAWED,
    RULE,
    add_cases,
    flawed,
    memorise,
    prompted,
    question,
)
from tests.release.conftest import people_between
from tests.support import builders
from tests.support.environment import eventually

# ruff: noqa: F811

AGENT = "/agents/payments"
HIDDEN = range(901, 909)


@pytest.fixture
def owner(api, flawed, jobs):
    add_cases(flawed, "hidden", HIDDEN)
    return api("owner", "conversation_readers")


def ok(response):
    assert response.is_success, response.text
    return response.json()


def proposed(client):
    path = f"{AGENT}/proposals/{ok(client.post(f'{AGENT}/proposals'))['id']}"
    under_way = ("searching", "checking")
    return path, eventually(
        lambda: (now := ok(client.get(path)))["status"] not in under_way and now, timeout=90
    )


def answer_to(person, number):
    return str(person.ask(question(number)))


def test_a_thumbs_down_leads_to_a_promoted_version(flawed, owner, api, requester, prompted):
    EvalSettings.objects.create(agent=flawed, requires_no_regression=True, finding_percent=0)
    run = requester.ask(question(1))
    assert "EUR" not in str(run)
    Feedback.objects.create(run_id=run["id"], liked=False, reason="Which currency?")
    summarise_again(run["id"])
    summarise_runs()
    finding = eventually(lambda: flawed.findings.filter(outcome="disliked").first())

    ok(owner.post(f"{AGENT}/eval-cases/from-run", json={"run": str(finding.run_id)}))
    case = flawed.eval_cases.get(source_run=run["id"])
    ok(owner.patch(f"{AGENT}/eval-cases/{case.pk}", json={"checks": [{"contains": "EUR"}]}))

    path, proposal = proposed(owner)
    assert proposal["status"] == "ready", proposal["reason"]
    assert (proposal["before"], RULE in proposal["after"]) == (FLAWED, True)
    hidden = proposal["totals"][1]
    assert (hidden["group"], hidden["verdict"], hidden["fixes"]) == ("hidden", "better", 8)
    assert "Which currency?" in prompted.briefs[0]
    assert not any(question(n) in f"{prompted.briefs}{proposal}" for n in HIDDEN)

    publisher = api("publisher", "publishers")
    withheld = ok(publisher.get(path))
    assert (withheld["after"], withheld["cases"]) == (None, [])
    assert ok(owner.post(f"{path}/accept"))["status"] == "accepted"
    assert "EUR" not in answer_to(requester, 2)

    gray = {"gray": {"percent": 50, "min_users": 2, "min_runs": 4, "min_minutes": 0}}
    assert "Evaluate this" in publisher.post(f"{AGENT}/publish", json=gray).text
    ok(publisher.post(f"{AGENT}/comparison"))
    eventually(lambda: not ok(publisher.get(f"{AGENT}/comparison"))["under_way"], timeout=60)
    ok(publisher.post(f"{AGENT}/publish", json=gray))

    inside, outside = people_between(api, 0, 50, 2), people_between(api, 50, 100, 2)
    assert ["EUR" in answer_to(each, 2) for each in (inside[0], outside[0])] == [True, False]

    def is_promoted():
        for person in inside + outside:
            person.ask(question(3))
        summarise_runs()
        check_releases()
        return Release.objects.filter(status="promoted").exists()

    eventually(is_promoted, timeout=120)
    assert "120 EUR" in answer_to(outside[0], 4)

    assert requester.delete(f"{AGENT}/sessions/{finding.run.session.key}").is_success
    assert ok(owner.get(path))["after"] == ""


def test_a_proposal_that_only_memorises_the_visible_cases_is_refused(flawed, owner, prompted):
    add_cases(flawed, "extended", range(1, 7))
    prompted.rewrite = memorise

    path, proposal = proposed(owner)

    assert proposal["status"] == "refused", proposal["reason"]
    assert [(each["group"], each["verdict"], each["fixes"]) for each in proposal["totals"]] == [
        *(("visible", "better", 6), ("hidden", "cannot_tell", 0))
    ]
    assert owner.post(f"{path}/accept").status_code == 409
    flawed.refresh_from_db()
    assert flawed.prompt == FLAWED


def test_an_operator_improves_and_compares_in_the_console(flawed, owner, server, open_page):
    add_cases(flawed, "core", [1, 2, 3])
    page = open_page(server, builders.person("owner"))

    page.goto(page_of(flawed, "proposals"))
    page.get_by_label("Repeat every").fill("7")
    page.get_by_role("button", name="Improve this agent").click()
    expect(page.locator(".cs-diff")).to_contain_text("currency", timeout=90_000)
    page.get_by_role("button", name="Accept into the draft").click()
    page.get_by_role("button", name="Run the missing evaluations").click()

    comparison = page.locator("#comparison")
    expect(comparison.get_by_role("row", name="Hidden")).to_contain_text("Better", timeout=60_000)
    expect(comparison.locator(".cs-sides").first).to_contain_text("It comes to 120 EUR.")
    assert question(HIDDEN[0]) not in page.content()
    page.goto(page_of(flawed, "proposals"))
    page.get_by_role("button", name="End the schedule").click()
    expect(page.get_by_text("A search runs every")).to_have_count(0)
