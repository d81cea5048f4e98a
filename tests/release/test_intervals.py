import numpy as np
import pytest

from gray_release import intervals


def users(random, count, rate=0.1):
    """A few make most of the runs, and some are far more prone to errors than others."""
    runs = np.ceil(random.lognormal(2, 1, count)).astype(int)
    proneness = random.beta(1, 1 / rate - 1, count)
    return list(zip(random.binomial(runs, proneness).tolist(), runs.tolist(), strict=True))


def bootstrap(random, pairs):
    drawn = np.array(pairs)[random.integers(len(pairs), size=(4000, len(pairs)))].sum(axis=1)
    return drawn[:, 0] / drawn[:, 1]


def assert_close(estimate, draws, within=0.15):
    low, high = np.quantile(draws, [0.025, 0.975])
    assert (estimate.low, estimate.high) == pytest.approx((low, high), abs=within * (high - low))


@pytest.mark.parametrize("method", [intervals.share, intervals.mean])
def test_intervals_agree_with_a_bootstrap_of_users(method):
    random = np.random.default_rng(1)
    first, second = users(random, 300), users(random, 300, rate=0.2)
    draws = bootstrap(random, first), bootstrap(random, second)

    assert_close(method(first), draws[0])
    assert_close(intervals.difference(method(first), method(second)), draws[0] - draws[1])


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_those_of_quantiles_do_too(level):
    random = np.random.default_rng(2)
    times = [
        random.lognormal(random.normal(7, 0.5), 0.4, runs).astype(int)
        for _bad, runs in users(random, 300)
    ]
    counts = dict(zip(*np.unique(np.concatenate(times), return_counts=True), strict=True))
    limit = intervals.quantile(counts, level)
    pairs = [(int((each <= limit).sum()), len(each)) for each in times]
    draws = [
        np.quantile(np.concatenate([times[n] for n in random.integers(300, size=300)]), level)
        for _ in range(1000)
    ]

    assert limit == np.quantile(np.concatenate(times), level, method="inverted_cdf")
    assert_close(intervals.quantile_estimate(counts, level, pairs), draws, within=0.3)


def test_they_cover_the_truth_with_thirty_uneven_users():
    random = np.random.default_rng(3)
    estimates = [intervals.share(users(random, 30)) for _ in range(1000)]

    assert sum(each.low <= 0.1 <= each.high for each in estimates) >= 920


def test_a_few_users_prove_little_however_many_runs_they_make():
    assert intervals.share([(1000, 1000)] * 4) == intervals.Estimate(1)
    assert intervals.share([(1000, 1000)] * 5).low < 0.5
    assert intervals.share([(0, 0)]) is None
