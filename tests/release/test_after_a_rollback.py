from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from agents.alerts import raise_alert
from agents.candidates import GrayPlan
from agents.models import Alert
from agents.publishing import publish_agent, roll_back_agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.console.base import page_of
from gray_release.models import Release
from gray_release.releases import abort, change_plan, promote, set_paused
from sessions.approvals.cards import card_of
from sessions.continuing import continue_runs, may_be_continued
from sessions.models import ToolCall
from tests.console.conftest import draft, operator, publisher, sign_in  # noqa: F401
from tests.support import builders
from tests.support.rest import RestClient
from tests.support.writes import a_write, add_run, add_write

SYSTEM = Caller.command(audit.SYSTEM)


@pytest.fixture
def release(draft):  # noqa: F811
    builders.publish(builders.change(draft, open_to_everyone=True))
    builders.change(draft, prompt="You pay faster.")
    publish_agent(draft.pk, actor=builders.TRUSTED, gray=GrayPlan())
    return Release.objects.get()


def roll_back(release):
    abort(release.pk, actor=SYSTEM, evidence=["Its last ten runs failed."])


def candidate_run(release, **fields):
    own = {"version": release.candidate, "release": release, "is_candidate": True}
    return add_run(release.agent, **own, **fields)


def test_it_is_marked_and_goes_live_only_once_confirmed(release, operator, publisher):  # noqa: F811
    agent, versions = release.agent, page_of(release.agent, "versions")
    roll_back(release)
    mark = "Never live: it was rolled back as a candidate. Its last ten runs failed."

    for page in (publisher.get(versions).text, publisher.get(f"{versions}2/").text):
        assert mark in page
        assert "Make v2 live for everyone…" in page
    assert operator.post(f"{versions}2/roll-back/").status_code == 403
    assert mark in publisher.post(f"{versions}2/roll-back/").text
    agent.refresh_from_db()
    assert agent.current_version.number == 1

    done = publisher.post(f"{versions}2/roll-back/", {"confirmed": "yes"}, follow=True)
    assert "Version 2 is live for everyone." in done.text
    page = publisher.post(f"{versions}1/roll-back/", follow=True).text
    assert "Version 1 is live again." in page
    assert "Rolled back as a candidate, and made live later." in page


def test_its_release_says_how_it_ended(release, publisher):  # noqa: F811
    roll_back(release)

    page = publisher.get(page_of(release.agent, "release")).text
    assert "Ended automatically, <time" in page
    assert "Nobody, on rollback (5% before)" in page


def test_a_promoted_release_says_when_it_is_no_longer_live(release, publisher):  # noqa: F811
    agent, replaced = release.agent, "v1 has since taken the place of v2."
    promote(release.pk, actor=SYSTEM)
    assert "taken the place" not in publisher.get(page_of(agent, "release")).text

    publisher.post(f"{page_of(agent, 'versions')}1/roll-back/")

    assert replaced in publisher.get(page_of(agent, "release")).text


def test_each_of_its_steps_is_in_the_agents_history(release, publisher):  # noqa: F811
    change_plan(release.pk, {"percent": 25}, actor=SYSTEM)
    change_plan(release.pk, {"min_runs": 70}, actor=SYSTEM)
    for is_paused in (True, False):
        set_paused(release.pk, is_paused, actor=SYSTEM)
    roll_back(release)
    publish_agent(release.agent_id, actor=builders.TRUSTED, gray=GrayPlan(kind="ab_test"))
    promote(Release.objects.get(status="running").pk, actor=SYSTEM)

    page = publisher.get(page_of(release.agent, "history")).text
    for line in (
        "Started a canary of version 2, at 5%",
        "Took version 2 from 5% to 25%",
        "Changed the settings of the release of version 2: min_runs 50 → 70",
        "Paused the release of version 2",
        "Resumed the release of version 2",
        "Rolled back the candidate, version 2. Its last ten runs failed.",
        "Started an A/B test of version 3, at 50%",
        "Promoted version 3.",
    ):
        assert line in page


def test_why_it_ended_is_stored_in_english(release, publisher):  # noqa: F811
    address = reverse("admin:agents_agent_release_of", args=[release.agent_id, 2])
    publisher.post(address, {"action": "abort"}, headers={"Accept-Language": "zh-CN"})
    release.refresh_from_db()
    assert release.evidence == ["It is too early to tell whether v2 is better or worse."]


def test_its_failed_runs_are_not_continued(release):
    now = timezone.now()
    failed = {"status": "failed", "failed_model": "main", "stopped_at": now}
    run, _on_stable = candidate_run(release, **failed), add_run(release.agent, **failed)
    assert may_be_continued(run)
    roll_back(release)

    refused = RestClient(run.user).post(f"/runs/{run.pk}/continue")
    assert refused.status_code == 409
    assert "v2, has been rolled back" in refused.text
    assert not may_be_continued(run)
    assert continue_runs("main", now - timedelta(1), now, actor=builders.TRUSTED) == (1, 1)

    roll_back_agent(release.agent_id, 2, actor=builders.TRUSTED)
    assert may_be_continued(run)


def test_the_card_of_its_pending_call_says_so(release, sign_in):  # noqa: F811
    now, requester = timezone.now(), sign_in("requester")
    waits = {"state": "pending", "mode": "before", "sent_at": None, "asked_at": now}
    waits["expires_at"] = now + timedelta(1)
    call = add_write(candidate_run(release, status="waiting"), turn="first", **waits)
    on_stable = add_write(add_run(release.agent, status="waiting"), turn="other", **waits)
    viewer = Caller.of(requester.user)
    assert card_of(call, viewer).rolled_back_version is None
    roll_back(release)

    assert card_of(on_stable, viewer).rolled_back_version is None
    rows = [a_write(call.run, turn="batch", **waits) for _row in range(2)]
    rows[1].position = 1
    ToolCall.objects.bulk_create(rows)
    for turn in ("first", "batch"):
        page = requester.get(reverse("batch-page", args=[turn])).text
        assert page.count("Version 2 has been rolled back.") == 1


def test_rollbacks_and_alerts_log_one_line_each(
    release, caplog, django_capture_on_commit_callbacks
):
    with django_capture_on_commit_callbacks(execute=True):
        roll_back(release)
        for _seen in range(2):
            raise_alert("errors/1", "errors", "It fails", ["5 of 6"], agent=release.agent)
        roll_back_agent(release.agent_id, 2, actor=SYSTEM)

    assert [(line.levelname, line.message) for line in caplog.records] == [
        ("WARNING", "The candidate v2 of payments was rolled back by (system)"),
        ("WARNING", f"Alert {Alert.objects.get().pk} (errors) was raised: errors/1"),
        ("WARNING", "The agent payments was rolled back to v2 by (system)"),
    ]
