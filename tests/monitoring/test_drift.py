import statistics

import pytest

from sessions.monitoring.drift import Attempts, Reading
from tests.monitoring.drift_simulation import delays, false_alarms

GOOD, BAD = Attempts(0, 1), Attempts(1, 1)
USUAL, NEW = Attempts(20, 1000), Attempts(0, 3)


@pytest.mark.parametrize(
    ("people", "baseline", "has_drifted"),
    [
        ([BAD] * 3, USUAL, True),
        ([BAD] * 2, USUAL, False),
        ([Attempts(500, 500), *[GOOD] * 5], USUAL, False),
        ([BAD] * 3 + [GOOD] * 30, USUAL, False),
        ([BAD] * 30 + [GOOD] * 70, USUAL, True),
        ([BAD] * 30 + [GOOD] * 70, Attempts(300, 1000), False),
        ([BAD] * 100, Attempts(1000, 1000), False),
        ([BAD] * 450 + [GOOD] * 550, NEW, False),
        ([BAD] * 3, NEW, False),
        ([BAD] * 7, NEW, True),
        ([], USUAL, False),
    ],
)
def test_what_counts_as_drift(people, baseline, has_drifted):
    assert Reading(people, baseline).has_drifted is has_drifted


@pytest.mark.parametrize("per_minute", [0.2, 2, 20])
def test_days_of_usual_traffic_raise_no_alarm(per_minute):
    assert false_alarms(5, per_minute, 0.02) == 0


def test_half_of_runs_failing_is_caught_within_minutes():
    caught = delays(20, 20, 0.02, 0.5)
    assert len(caught) == 20
    assert statistics.median(caught) <= 5
