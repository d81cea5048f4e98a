"""Correlation, non-negative regression and a permutation test. numpy is slow to import."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import NormalDist, correlation
from typing import NamedTuple

PERMUTATIONS = 19_999
_Z_OF_95_PERCENT = NormalDist().inv_cdf(0.975)
_ROUNDING = 1e-9


class Correlation(NamedTuple):
    r: float
    low: float
    high: float


def varies(values: Sequence[float]) -> bool:
    return max(values) - min(values) > _ROUNDING


def pearson(first: Sequence[float], second: Sequence[float]) -> Correlation | None:
    """With its 95% interval by Fisher's z. None for under four pairs, or a constant side."""
    if len(first) < 4 or not (varies(first) and varies(second)):
        return None
    r = correlation(first, second)
    if abs(r) >= 1:
        return Correlation(*[math.copysign(1, r)] * 3)
    z, margin = math.atanh(r), _Z_OF_95_PERCENT / math.sqrt(len(first) - 3)
    return Correlation(r, math.tanh(z - margin), math.tanh(z + margin))


def non_negative_fit(
    columns: Sequence[Sequence[float]], target: Sequence[float]
) -> tuple[list[float], float]:
    """The least-squares slopes, none below 0, beside a free intercept; and R².

    The best is the plain fit on some subset of the columns, and there are few enough to try all.
    """
    import numpy as np

    x, y = np.array(columns, float).T, np.array(target, float)
    x, y = x - x.mean(axis=0), y - y.mean()
    best, total = np.zeros(len(columns)), float(y @ y)
    least = total
    # Largest first, so that columns which always agree share their weight.
    for size in range(len(columns), 0, -1):
        for subset in map(list, combinations(range(len(columns)), size)):
            slopes = np.zeros(len(columns))
            slopes[subset] = np.linalg.lstsq(x[:, subset], y, rcond=_ROUNDING)[0]
            error = float(np.sum((x @ slopes - y) ** 2))
            if slopes.min() >= 0 and error < least - _ROUNDING:
                best, least = slopes, error
    return best.tolist(), 1 - least / total if total > _ROUNDING else 0.0


def chance_of_so_low(sample: Sequence[float], others: Sequence[float]) -> float:
    """The one-sided p-value of the sample's mean, were both drawn alike.

    By permutation: scores pile up at 5, and a t-test's far tail is wrong for such data.
    """
    import numpy as np

    values, counts = np.unique(np.round([*sample, *others], 2), return_counts=True)
    draw = np.random.default_rng(0).multivariate_hypergeometric
    sums = draw(counts, len(sample), PERMUTATIONS) @ values
    as_low = int(np.sum(sums <= np.round(sample, 2).sum() + _ROUNDING))
    return (as_low + 1) / (PERMUTATIONS + 1)
