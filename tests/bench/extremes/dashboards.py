"""Times the dashboards on PostgreSQL: `uv run pytest tests/bench/extremes/dashboards.py -s`."""

import statistics

import httpx
import pytest
from django.db import connection
from django.test import Client

from config.core.console.base import page_of
from sessions.models import HourlyFigures
from sessions.monitoring.figures import PERIODS
from tests.bench.everyday.history import fill_rollups
from tests.bench.extremes.filling import fill_runs
from tests.support.builders import person

RUNS = 1_000_000


@pytest.mark.timeout(1800)
@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs TEST_DATABASE_URL")
def test_the_dashboards(server):
    server.stop()  # Filling drops indexes, which can deadlock with its worker.
    busiest = fill_runs(RUNS)[0]
    fill_rollups()
    connection.cursor().execute("ANALYZE")
    print(f"\n{RUNS} runs, {HourlyFigures.objects.count()} hourly rows")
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
