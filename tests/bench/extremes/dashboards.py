"""Times the dashboards on PostgreSQL: `uv run pytest tests/bench/extremes/dashboards.py -s`."""

import statistics
from collections import Counter, defaultdict

import httpx
import pytest
from django.db import connection
from django.test import Client

from config.core.console.base import page_of
from sessions.models import HourlyFigures, LastUse, RunSummary
from sessions.monitoring.figures import PERIODS
from sessions.monitoring.rollups import hour_key, hourly_figures
from tests.bench.extremes.filling import fill_runs
from tests.support.builders import person

RUNS = 1_000_000


def fill_rollups():
    """The product's own sums, written at once."""
    hours, last = defaultdict(Counter), {}
    columns = [field.attname for field in RunSummary._meta.concrete_fields if not field.primary_key]
    for summary in RunSummary.objects.values_list(*columns, named=True).iterator():
        agent, version, hour = key = hour_key(summary)
        hours[key].update(hourly_figures(summary))
        who = agent, version, summary.user_id
        last[who] = max(hour, last.get(who, hour))
    rows = (
        HourlyFigures(agent_id=a, version=v, hour=h, **sums) for (a, v, h), sums in hours.items()
    )
    HourlyFigures.objects.bulk_create(rows, batch_size=1000)
    uses = (LastUse(agent_id=a, version=v, user_id=u, hour=h) for (a, v, u), h in last.items())
    LastUse.objects.bulk_create(uses, batch_size=5000)
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE {HourlyFigures._meta.db_table}, {LastUse._meta.db_table}")
    print(f"\n{RUNS} runs, {len(hours)} hourly rows, {len(last)} last uses")


@pytest.mark.timeout(1800)
@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs TEST_DATABASE_URL")
def test_the_dashboards(server):
    server.stop()  # Filling drops indexes, which can deadlock with its worker.
    busiest = fill_runs(RUNS)[0]
    fill_rollups()
    server.start()
    viewer = person("operator", "operators", time_zone="Asia/Shanghai")
    (signed_in := Client()).force_login(viewer, "config.accounts.roles.RoleBackend")
    cookies = {name: cookie.value for name, cookie in signed_in.cookies.items()}
    dashboards = ("/admin/dashboard/", page_of(busiest, "dashboard"))
    paths = ["/admin/", *(f"{path}?period={p.name}" for path in dashboards for p in PERIODS)]
    with httpx.Client(base_url=server.url, cookies=cookies, timeout=60, trust_env=False) as client:
        for path in paths:
            times = [client.get(path).raise_for_status().elapsed for _ in range(7)]
            print(f"{path}: {statistics.median(t.total_seconds() for t in times) * 1000:.0f} ms")
