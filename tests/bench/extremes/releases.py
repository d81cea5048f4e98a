"""The table of docs/operators/releases.md: `uv run pytest tests/bench/extremes/releases.py -s`."""

import pytest

from tests.release.simulation import simulate

SETTINGS = {
    "identical": (0.02, 0.02, {}),
    "identical, with an outage": (0.02, 0.02, {"outage": range(1000, 1300)}),
    "identical, 5% canary": (0.02, 0.02, {"percent": 5}),
    "identical, more uneven users": (0.02, 0.02, {"spread": 1.5}),
    "2% against 10%": (0.02, 0.10, {}),
    "2% against 10%, more uneven users": (0.02, 0.10, {"spread": 1.5}),
    "2% against 4%": (0.02, 0.04, {}),
}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", SETTINGS)
def test_simulated_releases(name):
    *rates, options = SETTINGS[name]
    share, median = simulate(1000, *rates, **options)
    print(f"\n{name}: {share:.1%} rolled back, after a median of {median} candidate runs")
    assert share <= 0.02 or rates[0] != rates[1]
