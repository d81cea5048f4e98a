"""Student's t, for the 95% intervals of releases and evaluations. SciPy is too large to load."""

import math
from functools import lru_cache
from statistics import NormalDist

RISK = 0.05
_NORMAL_POINT = NormalDist().inv_cdf(1 - RISK / 2)


@lru_cache(maxsize=1024)
def critical_t(freedom: int) -> float:
    """By Newton's method, which climbs to it from the normal distribution's in a few steps."""
    gammas = math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    angle, step = math.atan(_NORMAL_POINT / math.sqrt(freedom)), math.inf
    while step > angle * 1e-6:
        slope = 2 * gammas / math.sqrt(math.pi) * math.cos(angle) ** (freedom - 1)
        step = (1 - RISK - _share_within(angle, freedom)) / slope
        angle += step
    return math.sqrt(freedom) * math.tan(angle)


def _share_within(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) * tan(angle)), which is a finite series in the angle's cosine."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine**is_odd
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return (angle + series) * 2 / math.pi if is_odd else series
