import threading

import pytest

from agents.models import Alert, LanguageModel, ReviewRequest
from agents.reviews import approve_request
from config.accounts.caller import Caller
from config.core.models import AuditEntry, Notice
from gray_release.checking import check_releases
from gray_release.models import Release
from sessions.outcomes.summaries import summarise_runs
from tests.release.conftest import people_between, publish_candidate, version_of
from tests.support import builders
from tests.support.api import pay
from tests.support.environment import eventually
from tests.support.fake_model import FakeModel

STABLE, CANDIDATE = (1, "false"), (2, "true")
GRAY = "/agents/payments/gray"


def test_users_groups_and_a_percentage_stack_in_every_process(agent, api, publisher, second_server):
    named, member = api("named"), api("member", "pilots")
    published = publish_candidate(publisher, agent, users=["named"], groups=["pilots"], percent=30)
    [early], [late] = people_between(api, 0, 30, 1), people_between(api, 30, 60, 1)

    assert published.json() == {"version": 2}
    assert [*map(version_of, (named, member, early, late))] == [CANDIDATE] * 3 + [STABLE]
    assert version_of(api(early.user.username, at=second_server)) == CANDIDATE
    why = publisher.get(f"{GRAY}/assignment", params={"user": "member"}).json()
    assert why == {
        "version": 2,
        "gray_hit": True,
        "reason": "The candidate is for the group pilots.",
    }

    assert publisher.patch(GRAY, json={"percent": 60}).json()["percent"] == 60
    assert [*map(version_of, (named, early, late))] == [CANDIDATE] * 3


@pytest.mark.parametrize(("environment", "gets"), [("production", CANDIDATE), ("staging", STABLE)])
def test_the_environment_is_the_servers(agent, publisher, requester, environment, gets):
    publish_candidate(publisher, agent, environments=[environment])

    assert version_of(requester) == gets


@pytest.mark.parametrize("gray", [{"users": ["nobody"]}, {"percent": 101}, {"steps": [50, 5]}])
def test_a_bad_plan_publishes_nothing(agent, publisher, gray):
    assert publish_candidate(publisher, agent, **gray).status_code == 400
    assert agent.versions.count() == 1


def test_people_pause_promote_and_abort(agent, publisher, requester):
    publish_candidate(publisher, agent, percent=100)
    assert requester.patch(GRAY, json={"status": "promoted"}).status_code in (403, 404)
    assert publisher.patch(GRAY, json={"paused": True}).json()["paused"]
    assert publisher.patch(GRAY, json={"status": "rolled_back"}).json()["status"] == "rolled_back"
    assert version_of(requester) == STABLE
    assert publisher.patch(GRAY, json={"status": "promoted"}).status_code == 409

    publish_candidate(publisher, agent)
    publisher.patch(GRAY, json={"status": "promoted"})

    assert version_of(requester) == (3, "false")
    actions = AuditEntry.objects.filter(action__startswith="release.").order_by("number")
    assert [entry.action.removeprefix("release.") for entry in actions] == [
        *("started", "paused", "rolled_back", "started", "promoted")
    ]


def test_publishing_or_rolling_back_ends_a_candidate(agent, publisher, requester):
    publish_candidate(publisher, agent, percent=100)
    publisher.post("/agents/payments/rollback", json={"version": 1})
    assert version_of(requester) == STABLE

    publish_candidate(publisher, agent, percent=100)
    publisher.post("/agents/payments/publish")
    assert version_of(requester) == (4, "false")


def test_a_candidate_that_loosens_approval_needs_the_same_review(agent, api, publisher):
    reviewer = api("reviewer", "publishers")
    builders.add_rule(agent, "none")

    assert publish_candidate(publisher, agent, percent=10).json()["gray"]["percent"] == 10
    assert not Release.objects.exists()
    approve_request(ReviewRequest.objects.get().pk, actor=Caller.of(reviewer.user), compared_with=1)
    assert publisher.get(GRAY).json()["status"] == "running"


def test_in_a_canary_writes_and_new_tools_need_approval(agent, publisher, requester):
    binding = agent.tool_bindings.get(tool__name="whoami")
    binding.delete()
    builders.add_rule(agent, "none")
    builders.publish(agent)
    agent.tool_bindings.create(tool=binding.tool)
    publish_candidate(publisher, agent, percent=100)

    calls = requester.ask(f"{pay(1)}\ncall whoami {{}}\ncall list_accounts {{}}")["calls"]
    assert [call["status"] for call in calls] == ["pending", "pending", "succeeded"]

    publisher.patch(GRAY, json={"status": "promoted"})
    assert requester.ask(pay(2))["calls"][0]["status"] == "succeeded"


def under_traffic(people, until):
    stop = threading.Event()

    def traffic():
        while not stop.is_set():
            for person in people:
                person.ask("Hello")
            stop.wait(0.5)

    (thread := threading.Thread(target=traffic)).start()
    try:
        return eventually(until, timeout=120)
    finally:
        stop.set()
        thread.join()


def test_a_broken_candidate_is_rolled_back_with_no_human_step(agent, api, publisher, jobs):
    builders.change(publisher.user, email="publisher@example.com")
    with FakeModel() as broken:
        broken.will_fail(400, times=10_000)
        builders.change(agent, model=builders.add_model(broken.api_base, name="broken"))
        publish_candidate(publisher, agent, percent=50)
        people = people_between(api, 0, 50, 2) + people_between(api, 50, 100, 2)

        under_traffic(people, lambda: Release.objects.filter(status="rolled_back").exists())

    assert version_of(people[0]) == STABLE
    alert = Alert.objects.get(kind="rollback")
    assert "last 10 runs, by 2 users, all went badly" in alert.evidence[0]
    assert Notice.objects.filter(subject="payments v2 was rolled back").count() == 1


def test_a_sound_candidate_is_stepped_up_and_promoted(agent, api, publisher, jobs):
    least = {"min_users": 2, "min_runs": 4, "min_minutes": 0}
    publish_candidate(publisher, agent, percent=25, **least)
    people = people_between(api, 0, 25, 2) + people_between(api, 50, 100, 2)

    under_traffic(people, lambda: Release.objects.filter(status="promoted").exists())

    assert version_of(people[-1]) == (2, "false")
    step = AuditEntry.objects.get(action="release.changed")
    assert (step.actor, step.payload["after"]) == ("(system)", {"percent": 50})


def test_an_outage_of_both_versions_rolls_nothing_back(agent, api, publisher, model):
    builders.change(LanguageModel.objects.get(), retries=0)
    publish_candidate(publisher, agent, percent=50)
    people = people_between(api, 0, 50, 3) + people_between(api, 50, 100, 3)
    assert {person.ask("Hello")["status"] for person in people} == {"completed"}
    model.will_fail(503, times=1000)

    for person in people * 5:
        assert person.ask("Hello")["status"] == "failed"
        summarise_runs()
        check_releases()

    assert publisher.get(GRAY).json()["status"] == "running"


@pytest.mark.parametrize(("status", "ends"), [(400, "rolled_back"), (503, "running")])
def test_a_candidate_that_everyone_gets_does_not_fail_unnoticed(
    agent, api, publisher, model, status, ends
):
    builders.change(LanguageModel.objects.get(), retries=0)
    people = [api("first"), api("second")]
    people[0].ask("Hello")
    publish_candidate(publisher, agent, percent=100)
    model.will_fail(status, times=100)
    for person in people * 5:
        person.ask("Hello")

    summarise_runs()
    check_releases()

    assert publisher.get(GRAY).json()["status"] == ends
    assert Alert.objects.filter(incident__startswith="release/").count() == 1
