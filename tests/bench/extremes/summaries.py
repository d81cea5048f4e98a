"""What a worker spends on each run after it has ended: its summary, roll-ups and findings.

With TEST_DATABASE_URL and TEST_REDIS_URL: `uv run pytest tests/bench/extremes/summaries.py -s`.
"""

import time

import pytest

from sessions.models import RunSummary
from sessions.outcomes.summaries import summarise_runs

RUNS = 400


@pytest.mark.parametrize("message", ["Hello", 'call balance {"account": "1"}'])
def test_summaries(agent, requester, settings, message):
    if not settings.REDIS_URL:
        pytest.skip("without Redis the server writes them itself")
    for _ in range(RUNS):
        requester.ask(message)

    began = time.process_time()
    summarise_runs()

    print(f"\n{message}: {(time.process_time() - began) / RUNS * 1000:.2f} ms of CPU for each run")
    assert RunSummary.objects.count() == RUNS
