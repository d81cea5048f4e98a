import random

import pytest
from scipy import stats

from config.core.student import critical_t
from evolution.comparing.statistics import FEWEST_PAIRS, difference_of, sign_test

TRIALS = 2000
SCORES = {
    "checks": lambda chance, ease: 5 if chance.random() < ease else 1,
    "rubric": lambda chance, ease: min(5, max(1, chance.gauss(1 + 4 * ease, 0.7))),
    "rare failures": lambda chance, ease: 1 if chance.random() < 0.05 else chance.gauss(4, 0.3),
}


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 5, 10, 29, 100, 999, 5000, 100_000])
def test_the_critical_value_is_scipys(freedom):
    assert critical_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


@pytest.mark.parametrize("count", [2, 3, 7, 40, 1500])
def test_the_interval_and_the_sign_test_are_scipys(count):
    chance = random.Random(count)
    live, new = ([chance.uniform(1, 5) for _ in range(count)] for _side in range(2))
    found = difference_of([b - a for a, b in zip(live, new, strict=True)])
    assert (found.low, found.high) == pytest.approx(
        tuple(stats.ttest_rel(new, live).confidence_interval())
    )
    exact = stats.binomtest(found.wins, found.wins + found.losses).pvalue
    assert found.sign_p == pytest.approx(exact)


@pytest.mark.parametrize("count", [3, 8, 30, 200])
@pytest.mark.parametrize("kind", SCORES)
def test_a_version_compared_with_itself_is_rarely_called_better_or_worse(kind, count):
    chance, score, wrong = random.Random(f"{kind} {count}"), SCORES[kind], 0
    for _trial in range(TRIALS):
        eases = [chance.random() for _ in range(count)]
        changes = [score(chance, ease) - score(chance, ease) for ease in eases]
        wrong += difference_of(changes).verdict != "cannot_tell"
    print(f"{kind}, {count} cases: {wrong / TRIALS:.2%}")
    assert wrong <= 0.05 * TRIALS


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ([], "cannot_tell"),
        ([4] * (FEWEST_PAIRS - 1), "cannot_tell"),
        ([4] * FEWEST_PAIRS, "better"),
        ([-4] * FEWEST_PAIRS + [0] * 50, "worse"),
        ([0] * 100, "cannot_tell"),
        ([0.15] * 100, "cannot_tell"),
        ([0.3] * 20 + [-4] * 3, "cannot_tell"),
    ],
)
def test_verdicts(changes, verdict):
    assert difference_of(changes).verdict == verdict
    assert sign_test(0, 0) == 1
