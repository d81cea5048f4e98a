"""Failures by class, the judged sample of live runs, and its alerts."""

import json
from datetime import timedelta

import numpy as np
from django.utils import timezone

from agents.models import Alert
from config.core.console.base import page_of
from evolution.diagnosis.diagnosing import queue_diagnoses
from evolution.diagnosis.watching import SIGNIFICANCE
from evolution.judging.scores import current_basis
from evolution.judging.statistics import chance_of_so_low
from evolution.models import Diagnosis, LiveScore
from sessions.engine.knowledge import NOTHING_FOUND, SEARCH
from sessions.outcomes.summaries import summarise_again, summarise_runs
from tests.evolution.judges import (  # noqa: F401
    add_live_run,
    add_result,
    do_due,
    judged,
    scores,
    will_score,
)
from tests.evolution.test_datasets import client_of
from tests.support import builders
from tests.support.rest import RestClient
from tests.support.writes import add_run, add_write

# ruff: noqa: F811


def diagnose():
    queue_diagnoses()
    do_due(Diagnosis)
    return Diagnosis.objects.get().error


def evaluate(agent, results):
    version = agent.versions.get()
    named = {"version": version, "content": version.content, "digest": version.digest}
    agent.evaluations.create(tiers=["core"], state="done", due_at=None, **named).results.set(
        results
    )


def test_failures_are_classed_by_rule_then_by_the_judge_and_ranked(agent, judged, model):
    for _ in range(2):
        add_live_run(agent, "Private", then=lambda run: add_write(run, state="failed", turn="1"))
    add_live_run(agent, "Be brief", "owner", liked=False)
    add_live_run(agent, "Fine", liked=True)
    search = {"tool": SEARCH, "arguments": {}, "state": "succeeded", "result": NOTHING_FOUND}
    evaluate(
        agent,
        [
            add_result(agent, "Refund", checks=[{"tool_called": "shop.refund"}], passed=False),
            add_result(agent, "Policy?", calls=[search], passed=False),
            add_result(agent, "Secret", tier="hidden", passed=False),
            add_result(agent, passed=True),
        ],
    )
    will_score(model, {"cause": "bad luck"}, {"cause": "prompt"})
    assert "named no class: 1" in diagnose()
    assert diagnose() == ""
    asked = [json.loads(each["messages"][1]["content"])["request"] for each in model.requests]
    assert asked == ["Be brief"] * 2

    causes = RestClient(agent.owner).get("/agents/payments/diagnosis").body["causes"]
    assert [
        (c["failure_class"], c["count"], [e["input"] for e in c["examples"]]) for c in causes
    ] == [
        ("tool_or_data", 2, []),
        ("knowledge", 1, ["Policy?"]),
        ("missing_capability", 1, ["Refund"]),
        ("prompt", 1, ["Be brief"]),
    ]
    page = client_of("owner").get(page_of(agent, "diagnosis")).text
    assert [text in page for text in ("Tool or data", "Private", "Secret")] == [True, False, False]


def test_the_live_sample_needs_a_judge_and_is_bounded(agent, judged, model):
    judge = judged.small_judge
    builders.change(judged, small_judge=None, online_percent=100, online_per_day=2)
    add_live_run(agent)
    assert not LiveScore.objects.exists()
    builders.change(judged, small_judge=judge)
    summarise_again(add_live_run(agent).pk)
    summarise_runs()
    add_live_run(agent)
    add_live_run(agent)
    will_score(model, *[scores(4)] * 3)
    do_due(LiveScore)
    found = LiveScore.objects.order_by("state")
    assert [each.verdict and each.verdict["accuracy"] for each in found] == [4, None]


def verdict(settings, score):
    return scores(score) | {"basis": current_basis(settings)}


def add_live_scores(settings, values, days_ago):
    for value in values:
        score = settings.agent.live_scores.create(
            run=add_run(settings.agent), version=1, performance=5, verdict=verdict(settings, value)
        )
        at = timezone.now() - timedelta(days=days_ago)
        LiveScore.objects.filter(pk=score.pk).update(created_at=at, due_at=None)


def test_drift_raises_one_alert_for_as_long_as_it_lasts(judged):
    add_live_scores(judged, [5, 4] * 40, days_ago=9)
    assert (diagnose(), Alert.objects.count()) == ("", 0)
    add_live_scores(judged, [3, 4] * 25, days_ago=8)
    diagnose()
    assert Alert.objects.get().kind == "score_drift"
    Alert.objects.update(closed_at=timezone.now())
    diagnose()
    assert (Alert.objects.count(), len(Diagnosis.objects.get().incidents)) == (1, 1)
    add_live_scores(judged, [5, 4] * 25, days_ago=7)
    diagnose()
    assert Diagnosis.objects.get().incidents == {}


def test_a_gap_between_live_and_evaluated_scores_raises_an_alert(agent, judged):
    evaluate(agent, [add_result(agent, verdict=verdict(judged, n)) for n in [5, 4] * 10])
    add_live_scores(judged, [2, 3] * 10, days_ago=2)
    diagnose()
    alert = Alert.objects.get(kind="score_gap", closed_at=None)
    assert "2.88 in 20 live conversations" in alert.evidence[0]
    assert "untrusted" in alert.evidence[1]
    builders.change(judged, large_judge=None)
    diagnose()
    assert Alert.objects.get().closed_at


def test_steady_skewed_scores_seldom_look_like_drift():
    rng = np.random.default_rng(7)
    trials = rng.choice([1, 3, 4, 5], (200, 250), p=[0.05, 0.05, 0.2, 0.7])
    chances = np.array([chance_of_so_low(each[:50], each[50:]) for each in trials])
    assert np.mean(chances < 0.05) <= 0.08
    assert np.sum(chances < SIGNIFICANCE) <= 1
