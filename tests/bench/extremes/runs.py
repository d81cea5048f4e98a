"""Times the run search among a million runs, in the server's own process. It needs PostgreSQL:

TEST_DATABASE_URL=postgresql://… uv run pytest tests/bench/extremes/runs.py -s
"""

import gc
import statistics
import time
from datetime import timedelta
from itertools import combinations, product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sessions.models import RunSummary
from tests.bench.extremes.filling import DAYS, fill_runs
from tests.support import builders

RUNS = 1_000_000
SEARCH = "/admin/agent_sessions/runsummary/"


def searches():
    """Each filter with common, rare and unused values: alone, and with each other filter."""
    long_ago = timezone.now() - timedelta(days=DAYS - 5)
    filters = [
        [{"user": "user0"}, {"user": "user1999"}],
        [{"agent": "agent0"}, {"agent": "agent19"}, {"agent": "agent0", "version": 1}],
        [{"status": "completed"}, {"status": "failed"}, {"status": "waiting"}],
        [{"outcome": "success"}, {"outcome": "unfinished"}],
        [{"tool": "ledger.balance"}, {"tool": "ledger.close_year"}, {"tool": "unused"}],
        [{"until": f"{long_ago:%Y-%m-%dT%H:%M}"}],
    ]
    yield from ({}, {"after": RunSummary.objects.filter(started_at__lt=long_ago)[0].pk})
    for values in filters:
        yield from values
    for pair in combinations(filters, 2):
        yield from (first | second for first, second in product(*pair))
    yield {name: value for values in filters for name, value in values[0].items()}


def milliseconds(client, search):
    """In all, in the database, and on this thread's CPU."""
    began, cpu = time.perf_counter(), time.thread_time()
    with CaptureQueriesContext(connection) as queries:
        assert client.get(SEARCH, search).context["form"].is_valid()
    in_database = sum(float(query["time"]) for query in queries)
    seconds = time.perf_counter() - began, in_database, time.thread_time() - cpu
    return [round(each * 1000) for each in seconds]


@pytest.mark.timeout(1800)
def test_the_run_search(transactional_db, client):
    agents = fill_runs(RUNS)
    editor = builders.person("editor", "operators")
    for agent in agents[-2:]:
        builders.change(agent, owner=editor)
    for viewer in (builders.person("auditor", "auditors"), editor):
        client.force_login(viewer, "config.accounts.roles.RoleBackend")
        milliseconds(client, {})
        gc.freeze()  # As the server does once it has started.
        allowed = [s for s in searches() if viewer != editor or s.get("agent") != "agent0"]
        times = sorted((milliseconds(client, search), str(search)) for search in allowed)
        median = statistics.median(took[0] for took, _search in times)
        print(f"\n{viewer}: {len(times)} searches, each once; median {median:.0f} ms. Slowest:")
        for (took, in_database, cpu), search in times[-5:]:
            print(f"{took:6} ms (database {in_database}, CPU {cpu}) {search}", flush=True)
