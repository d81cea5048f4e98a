from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from config.core.breakers import OPENS_AFTER_FAILURES, count_failure
from config.core.models import Notice
from sessions.models import TotalFigures
from sessions.monitoring.watching import watch
from sessions.outcomes.summaries import summarise_runs
from tests.monitoring.runs import changed, ran
from tests.support.writes import add_write

TOKEN = "a-token-for-prometheus"


@pytest.fixture
def scrape(db, settings):
    """Each sample by its name and label values."""
    settings.METRICS_TOKEN = TOKEN

    def samples():
        response = Client().get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
        assert "requester" not in response.text
        return {
            " ".join([each.name.removeprefix("countersign_"), *each.labels.values()]): each.value
            for family in text_string_to_metric_families(response.text)
            for each in family.samples
        }

    return samples


def test_only_the_token_opens_them(administrator, settings):
    assert administrator.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for header in ("", "Bearer ", "Bearer é", f"Basic {TOKEN}", f"Bearer {TOKEN}x"):
        assert administrator.get("/metrics", headers={"Authorization": header}).status_code == 401


def test_they_parse_back(payments, scrape):
    now = timezone.now()
    ran(payments, call="failed")
    ran(payments, status="failed", seconds=10)
    waiting = ran(payments, status="waiting", call="unknown")
    asked = {"asked_at": now - timedelta(hours=1), "expires_at": now + timedelta(hours=1)}
    add_write(waiting, state="pending", turn="first", **asked)
    Notice.objects.create(key="k", channel="email", address="a@example.com")
    for _run in range(OPENS_AFTER_FAILURES):
        count_failure("server:ledger", "Refused")
    summarise_runs()
    watch()

    samples = scrape()

    expected = {
        "runs_total payments completed 1": 1,
        "runs_total payments failed 1": 1,
        "run_duration_seconds_bucket payments 2.0": 1,
        "run_duration_seconds_bucket payments +Inf": 2,
        "run_duration_seconds_sum payments": 11.5,
        "tokens_total payments input 1": 300,
        "cost_dollars_total payments 1": 0.03,
        "tool_calls_total payments 1": 3,
        "tool_failures_total payments 1": 2,
        "approvals_waiting payments": 1,
        "unknown_outcomes payments": 1,
        "open_circuits server": 1,
        "open_circuits model": 0,
        "jobs_due core.notice": 1,
        "open_alerts circuit": 1,
    }
    assert {name: samples[name] for name in expected} == expected
    assert samples["oldest_approval_seconds payments"] >= 3600


def test_no_counter_goes_down_when_a_run_is_continued_or_its_calls_are_deleted(payments, scrape):
    run = ran(payments, status="failed", call="failed")
    summarise_runs()
    before = scrape()

    run.calls.all().delete()
    changed(run, status="waiting")
    changed(run, status="completed")
    changed(run)

    after = scrape()
    assert [name for name in before if after[name] < before[name]] == []
    assert after["runs_total payments failed 1"] == after["runs_total payments completed 1"] == 1
    assert after["run_duration_seconds_count payments"] == 2
    assert after["tokens_total payments input 1"] == 100


def test_a_version_long_unused_has_no_series(payments, scrape):
    ran(payments)
    summarise_runs()
    TotalFigures.objects.update(changed_at=timezone.now() - timedelta(days=31))

    assert not [name for name in scrape() if name.startswith("runs_total")]
    assert scrape()["run_duration_seconds_count payments"] == 1
