import html
import re

import numpy as np
import pytest

from agents.alerts import raise_alert
from agents.drafts import snapshot_draft
from agents.models import Alert, ReviewRequest
from config.core.console.base import page_of
from gray_release.comparison import compare
from gray_release.models import Release
from gray_release.releases import change_plan
from sessions.models import RunSummary
from tests.console.conftest import draft, operator, publisher, sign_in  # noqa: F401
from tests.release.traffic import add_traffic
from tests.support import builders
from tests.support.rest import RestClient


@pytest.fixture
def agent(draft):  # noqa: F811
    builders.publish(draft)
    return builders.change(draft, prompt="You pay faster.")


def publish(client, agent, **fields):
    digest = snapshot_draft(agent).digest
    form = {"reviewed_digest": digest, "steps": "5, 25, 50, 100", "auto_rollback": "on", **fields}
    return client.post(page_of(agent, "publish"), form, follow=True)


def act(client, agent, action, number=2, **fields):
    address = f"{page_of(agent, 'release')}{number}/"
    return client.post(address, {"action": action, **fields}, follow=True)


def test_a_canary_is_published_once_and_shows_everywhere(agent, publisher):  # noqa: F811
    for _click in range(2):
        page = publish(publisher, agent, kind="canary", percent="10", users="operator")

    assert (Release.objects.get().plan.percent, Release.objects.get().plan.users) == (
        10,
        ("operator",),
    )
    assert "too early to tell" in page.text
    assert "This step needs 50 more runs." in page.text
    assert "Canary v2, 10%" in publisher.get("/admin/agents/agent/").text
    assert "Open its release" in publisher.get(page_of(agent, "versions")).text
    answer = publisher.get(page_of(agent, "release"), {"user": "operator"}).text
    assert "operator gets v2.</strong> They are named for the candidate." in answer
    assert (
        "There is no such person." in publisher.get(page_of(agent, "release"), {"user": "x"}).text
    )


def test_a_bad_plan_is_explained_and_nothing_is_published(agent, publisher):  # noqa: F811
    refusals = {
        "These do not exist: nobody.": {"users": "nobody"},
        "Each step must be larger": {"steps": "50, 5"},
        "Give whole numbers": {"steps": "half"},
        "less than or equal to 100": {"percent": "101"},
        "needs people on both versions": {"kind": "ab_test", "percent": "100"},
        "Select a valid choice": {"kind": "other"},
    }
    for words, fields in refusals.items():
        assert words in publish(publisher, agent, **{"kind": "canary", **fields}).text
    assert agent.versions.count() == 1


def test_a_review_shows_the_plan(agent, operator, publisher):  # noqa: F811
    publish(operator, agent, kind="ab_test", only_asks="yes")

    page = publisher.get(page_of(ReviewRequest.objects.get())).text
    assert "A/B test" in page
    assert "50% of people" in page


def test_changing_the_plan_keeps_a_step_taken_meanwhile(agent, publisher):  # noqa: F811
    publish(publisher, agent, kind="canary")
    change_plan(Release.objects.get().pk, {"percent": 25}, actor=builders.TRUSTED)

    act(publisher, agent, "change", **{"percent": 5, "initial-percent": 5, "users": "operator"})

    plan = Release.objects.get().plan
    assert (plan.percent, plan.users, plan.auto_rollback) == (25, ("operator",), True)


def test_who_may_steer_and_ending_closes_alerts(agent, operator, publisher):  # noqa: F811
    publish(publisher, agent, kind="canary")
    raise_alert(f"release/{Release.objects.get().pk}/ask", "release", "Ready", [], agent=agent)

    assert {act(operator, agent, each).status_code for each in ("pause", "promote", "change")} == {
        403
    }
    assert "Resume" in act(publisher, agent, "pause").text
    assert "Everyone gets version 1 again." in act(operator, agent, "abort").text
    assert Alert.objects.get().closed_at

    publish(publisher, agent, kind="canary")
    assert "This release has ended" in act(publisher, agent, "promote").text
    assert "Version 3 is live for everyone." in act(publisher, agent, "promote", 3).text


def test_the_comparison_adds_up_the_randomised_runs(agent, publisher):  # noqa: F811
    publish(publisher, agent, kind="ab_test")
    add_traffic(Release.objects.get(), 1500, users=200, failing=(0.01, 0.6))
    named = RunSummary.objects.filter(is_candidate=True).first().user_id
    left_out = RunSummary.objects.filter(user=named).update(percent=None)

    found = compare(Release.objects.get())

    runs = list(RunSummary.objects.filter(is_candidate=True).exclude(user=named))
    side = found.candidate
    assert (side.users, side.runs) == (len({run.user_id for run in runs}), len(runs))
    assert (found.users_not_randomised, found.runs_not_randomised) == (1, left_out)
    expected = {
        "success": np.mean([run.outcome == "success" for run in runs]),
        "tool_failures": np.mean([run.tool_failures / 2 for run in runs]),
        "rating": np.mean([run.rating for run in runs if run.rating]),
        "tokens": np.mean([run.input_tokens + 100 for run in runs]),
        "cost": np.mean([float(run.cost) for run in runs]),
    }
    assert {name: side.measures[name].value for name in expected} == pytest.approx(expected)
    slow = np.quantile([run.milliseconds for run in runs], 0.95, method="inverted_cdf")
    assert side.measures["p95_ms"].value == pytest.approx(slow, rel=0.01)
    assert side.measures["rejections"] is None
    assert found.difference["success"].high < 0
    first, second = side.over_time[:2]
    assert first.runs == sum(run.started_at < second.start for run in runs)
    assert sum(period.runs for period in side.over_time) == len(runs)
    page = publisher.get(page_of(agent, "release")).text
    assert "v2 is worse than v1" in page
    assert "outside the randomised test" in page


def test_a_failed_run_without_tokens_costs_nothing_but_no_price_is_unknown(agent, publisher):  # noqa: F811
    publish(publisher, agent, kind="ab_test")
    add_traffic(release := Release.objects.get(), 100)
    RunSummary.objects.update(cost=1)
    runs = RunSummary.objects.filter(is_candidate=True)
    failed = runs.filter(pk__in=list(runs.values_list("pk", flat=True)[:5]))
    failed.update(status="failed", outcome="failed", cost=None, input_tokens=0, output_tokens=0)
    release.refresh_from_db()

    assert compare(release).candidate.measures["cost"].value == pytest.approx(1 - 5 / runs.count())
    runs.update(cost=None)
    unpriced = compare(release).candidate
    assert unpriced.measures["cost"] is None
    assert {period.measures["cost"] for period in unpriced.over_time} <= {None, 0}


def test_poor_runs_are_counted_by_label_and_linked_to(agent, publisher):  # noqa: F811
    publish(publisher, agent, kind="ab_test")
    add_traffic(Release.objects.get(), 60, failing=(0, 0.5))
    poor = RunSummary.objects.filter(RunSummary.POOR)
    RunSummary.objects.filter(pk=poor.first().pk).update(outcome="disliked")

    counted = compare(Release.objects.get()).poor_outcomes
    assert [(each.label, each.stable, each.candidate) for each in counted] == [
        ("Disliked", 0, 1),
        ("A tool failed", 0, poor.count() - 1),
    ]
    page = publisher.get(page_of(agent, "release")).text
    assert '<th scope="row">Disliked</th><td>0</td><td>1</td>' in page
    [link] = re.findall(r'href="([^"]+)">Open the poor runs of v2', page)
    listed = publisher.get(html.unescape(link)).context["runs"]
    assert {each.run for each in listed} == set(poor)


def test_the_plan_says_who_gets_it_and_who_promotes_it(agent, publisher):  # noqa: F811
    page = publish(publisher, agent, kind="canary", environments="staging").text
    facts = dict(re.findall(r'<dt>(.*?)</dt><dd class="cs-text">(.*?)</dd>', page))

    assert (facts["Share"], facts["Promotion"]) == ("Only those named below", "By a person")
    act(publisher, agent, "change", **{"percent": 50, "initial-percent": 0})
    assert "Everyone, on promotion (50% before)" in act(publisher, agent, "promote").text


def test_an_ab_test_over_rest_is_even_and_never_one_sided(agent, publisher):  # noqa: F811
    def start(**plan):
        return rest.post("/agents/payments/publish", gray={"kind": "ab_test", **plan})

    rest, gray = RestClient(publisher.user), "/agents/payments/gray"
    for plan in ({"percent": 0}, {"percent": 100}, {"percent": 100, "users": ["operator"]}):
        assert start(**plan).body["field"] == "gray.percent"
    start()
    assert rest.get(gray).body["percent"] == 50
    start(percent=0, users=["operator"])
    assert rest.call("PATCH", gray, {"users": []}).body["field"] == "percent"
