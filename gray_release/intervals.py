"""95% intervals with the user as the unit: one person's runs are not independent of each other.

Each takes one pair for each user, of what they add to the top and to the bottom of a ratio.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from config.core.student import critical_t

MIN_USERS = 5

Pair = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float | None = None
    """None with too few users."""
    high: float | None = None


def mean(pairs: Iterable[Pair], least: float = 0, most: float = math.inf) -> Estimate | None:
    if not (counted := [pair for pair in pairs if pair[1]]):
        return None
    value = _ratio(counted)
    if len(counted) < MIN_USERS:
        return Estimate(value)
    margin = critical_t(len(counted) - 1) * math.sqrt(_variance(counted))
    return Estimate(value, max(value - margin, least), min(value + margin, most))


def share(pairs: Iterable[Pair]) -> Estimate | None:
    """Wilson's interval, for as many independent runs as these are worth."""
    if not (counted := [pair for pair in pairs if pair[1]]):
        return None
    value, users = _ratio(counted), len(counted)
    if users < MIN_USERS:
        return Estimate(value)
    size: float = users  # All or nothing shows no spread, and each user is then one observation.
    if 0 < value < 1:
        runs, variance = sum(bottom for _top, bottom in counted), _variance(counted)
        size = min(value * (1 - value) / variance, runs) if variance else runs
    pull = critical_t(users - 1) ** 2 / size
    centre, margin = value + pull / 2, math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return Estimate(value, max(min(low, value), 0), min(max(high, value), 1))


def quantile(counts: Mapping[int, int], level: float) -> int:
    """`counts` says how often each value occurs."""
    values = sorted(counts)
    reached = list(accumulate(counts[value] for value in values))
    return values[bisect_left(reached, level * reached[-1])]


def quantile_estimate(
    counts: Mapping[int, int], level: float, pairs: Sequence[Pair]
) -> Estimate | None:
    """By Woodruff's method. The pairs count the runs that are not above the quantile."""
    if not counts or (below := share(pairs)) is None:
        return None
    value = quantile(counts, level)
    if below.low is None or below.high is None:
        return Estimate(value)
    margin = (below.high - below.low) / 2
    low, high = max(level - margin, 0), min(level + margin, 1)
    return Estimate(value, quantile(counts, low), quantile(counts, high))


def difference(first: Estimate | None, second: Estimate | None) -> Estimate | None:
    """The first less the second, by Newcombe's method of joining two intervals."""
    if first is None or second is None:
        return None
    value = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(value)
    down = math.hypot(first.value - first.low, second.high - second.value)
    up = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - down, value + up)


def _ratio(pairs: Sequence[Pair]) -> float:
    return sum(top for top, _bottom in pairs) / sum(bottom for _top, bottom in pairs)


def _variance(pairs: Sequence[Pair]) -> float:
    """By leaving out each user in turn, which allows for one who makes most of the runs."""
    tops, bottoms = map(sum, zip(*pairs, strict=True))
    without = [(tops - top) / (bottoms - bottom) for top, bottom in pairs]
    centre = math.fsum(without) / len(pairs)
    return math.fsum((each - centre) ** 2 for each in without) * (1 - 1 / len(pairs))
