import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from config.core.console.base import page_of
from config.core.console.charts import Chart, Series, as_dollars, as_number, as_percent
from sessions.models import Feedback, HourlyFigures, Run, TotalFigures
from sessions.monitoring.dashboards import dashboard
from sessions.monitoring.figures import WEEK, Tally, over_time, total_of
from sessions.outcomes import summaries
from sessions.outcomes.summaries import summarise_runs
from tests.monitoring.runs import changed, ran
from tests.support import builders
from tests.support.api import at_once


def week():
    return total_of(over_time(WEEK).values(), WEEK)


def tiles(page):
    return dict(re.findall(r"<dt>(.*?)</dt><dd><strong>(.*?)</strong>", page.text))


def test_a_summary_that_changes_is_counted_once_as_it_now_stands(payments):
    run = ran(payments, status="waiting")
    summarise_runs()
    assert (week()["runs"], week().ended, week().percentile(0.5)) == (1, 0, None)

    changed(run, status="completed")
    assert week().success == 1
    Feedback.objects.create(run=run, liked=False, rating=2)
    changed(run)
    changed(run)

    total = week()
    assert (total["runs"], total["outcome_disliked"], total.success, total.rating) == (1, 1, 0, 2)
    assert (total["input_tokens"], total["cost"], total["upto_2s"]) == (100, Decimal("0.01"), 1)


def test_workers_that_race_lose_no_run(transactional_db, payments, monkeypatch):
    monkeypatch.setattr(summaries, "AT_A_TIME", 3)
    for number in range(40):
        ran(payments, f"user{number % 7}", at=timezone.now() - timedelta(hours=1 + number % 3))

    def work():
        summarise_runs()
        connection.close()

    at_once(*[work] * 4)
    Run.objects.update(needs_summary=True)
    at_once(*[work] * 4)

    assert (week()["runs"], week()["people"], week()["output_tokens"]) == (40, 7, 800)
    assert (HourlyFigures.objects.count(), TotalFigures.objects.get().completed) == (3, 40)


def test_percentiles_come_from_the_histogram():
    tally = Tally({"upto_2s": 90, "upto_30s": 10})
    assert tally.percentile(0.45) == 1.5
    assert tally.percentile(0.95) == 25
    assert Tally({"longer": 1}).percentile(0.5) == 900


def test_a_day_is_the_viewers(payments):
    yesterday = timezone.now().date() - timedelta(days=2)
    ran(payments, at=datetime.combine(yesterday, time(20), ZoneInfo("UTC")))
    summarise_runs()

    for zone, day in (("UTC", yesterday), ("Asia/Shanghai", yesterday + timedelta(days=1))):
        with timezone.override(zone):
            assert [step for step, tally in over_time(WEEK).items() if tally["runs"]] == [day]


def test_the_pages_show_a_periods_figures_and_read_no_run(operator, payments):
    other = builders.draft_agent(payments.model, slug="other", name="<b>Other</b>")
    builders.publish(other)
    ran(payments, "one", call="succeeded")
    ran(payments, "one", call="failed")
    ran(payments, "two", "failed")
    ran(payments, "two", at=timezone.now() - timedelta(days=20))
    ran(other, "one", cost=None)
    summarise_runs()

    with CaptureQueriesContext(connection) as queries:
        page = operator.get(page_of(payments, "dashboard"))
    assert tiles(page) == {
        "Runs": "3",
        "Went well": "33.3%",
        "Errors": "33.3%",
        "Tool failures": "50%",
        "Approvals asked for": "0",
        "Rating out of 5": "\N{EN DASH}",
        "Median latency": "1.5 s",
        "Cost": "$0.03",
    }
    assert not [q for q in queries if 'FROM "agent_sessions_runsummary"' in q["sql"]]
    site = operator.get("/admin/dashboard/?period=30d")
    assert tiles(site)["Runs"] == "5"
    assert "People: 2" in site.text
    assert "Runs of unknown cost: 1" in site.text
    assert "<b>Other" not in site.text
    assert tiles(operator.get("/admin/dashboard/?period=24h"))["Runs"] == "4"
    assert tiles(operator.get("/admin/dashboard/?period=%00"))["Runs"] == "4"
    assert tiles(operator.get(page_of(other, "dashboard")))["Cost"] == "\N{EN DASH}"


def test_a_model_that_reports_no_tokens_is_not_free(operator, payments):
    ran(payments, cost=None).steps.update(input_tokens=None, output_tokens=None)
    ran(payments, status="failed", cost=None).steps.update(succeeded=False, input_tokens=None)
    summarise_runs()

    page = operator.get(page_of(payments, "dashboard"))
    assert tiles(page)["Cost"] == "\N{EN DASH}"
    assert "Runs of unknown cost: 1" in page.text


def test_an_unused_agent_says_so(operator, draft):
    assert "No run began in this period" in operator.get(page_of(draft, "dashboard")).text


@pytest.mark.parametrize("kind", ["lines", "bars"])
def test_a_chart_is_a_table_too(kind):
    series = [Series("<v1>", [0.5, None, 0])]
    html = Chart("Success", ["a", "b", "<c>"], series, kind, as_percent).html()
    assert re.findall(r'<td class="cs-figure">(.*?)<', html) == ["50%", "\N{EN DASH}", "0%"]
    assert not re.search("<v1>|<c>", html)
    assert "<svg" in Chart("Nothing", [], [], kind).html()


def test_figures_are_written_briefly():
    assert [as_number(n) for n in (0, 1234567, 12.345, 99.99)] == ["0", "1,234,567", "12.3", "100"]
    assert [as_percent(n) for n in (0, 0.0001, 0.9999, 1)] == ["0%", "<0.1%", ">99.9%", "100%"]
    assert [as_dollars(n) for n in (0, 0.00042, 1234.5)] == ["$0.00", "$0.00042", "$1,234.50"]


def test_latency_in_the_first_bucket_claims_only_its_bound(payments):
    ran(payments, seconds=0.03)
    summarise_runs()

    [tile] = [tile for tile in dashboard(WEEK)["tiles"] if tile.title == "Median latency"]
    assert (tile.value, tile.detail) == ("under 0.25 s", "95th percentile: under 0.25 s")


def test_the_rating_axis_runs_from_one_to_five(payments):
    Feedback.objects.create(run=ran(payments), rating=3)
    summarise_runs()

    [chart] = [chart for chart in dashboard(WEEK)["charts"] if chart.title == "Rating"]
    assert re.findall(r">(\d)</text>", chart.html()) == ["1", "3", "5"]
    assert " 74.0m" in chart.html()
