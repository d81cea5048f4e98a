"""Whether a candidate is worse or better, by a test that stays valid however often it is made.

The unit is the user. If the versions are alike, a user's first failure has nothing to do with the
hash that picked their version, so it falls on the candidate with a known chance: its share. The
test bets on each first failure against that chance. The stake is then a martingale, and by Ville's
inequality it ever reaches 1/alpha with a probability of at most alpha. That holds whoever makes
most runs, whoever is prone to errors, and through an outage of both versions.

Separate bets on each user's second and later failures tell versions apart once most users have
failed once. They share one budget of error.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

ALPHAS = {1: 0.016, 2: 0.018, 4: 0.004, 16: 0.002}
"""For the bet on each user's nth failure. Together 4%, a bound that is far from reached."""
RATIOS = (2, 4, 8)
"""How many times as often the candidate might fail. A stake is split evenly between these."""
SPLIT_ALPHA = 0.001


class Sighting(NamedTuple):
    """A failed run, or a user's first on a version, if the hash picked that version."""

    at: float
    is_failure: bool
    user: int
    is_candidate: bool
    share: float
    """The chance, at that time, of getting the candidate."""


class Strength(NamedTuple):
    """Of the evidence either way. From 1 on, it is taken as proved."""

    worse: float
    better: float


def strength(sightings: Iterable[Sighting]) -> Strength:
    in_order = sorted(sightings)
    worse = better = 0.0
    for nth, alpha in ALPHAS.items():
        bets = _nth_failures(in_order, nth)
        # The share that was seen counts where it makes a bet harder to win. So none is won just
        # because one version's users were the only ones at work.
        worse = max(worse, alpha * _stake([(hit, max(*shares)) for hit, *shares in bets]))
        better = max(better, alpha * _stake([(not hit, 1 - min(*shares)) for hit, *shares in bets]))
    return Strength(worse, better)


def _stake(bets: Sequence[tuple[bool, float]], ratios: Sequence[float] = RATIOS) -> float:
    """What 1 has come to, after bets that hits come more often than by their chance."""
    logs = [
        sum(math.log((ratio if hit else 1) / (1 - chance + chance * ratio)) for hit, chance in bets)
        for ratio in ratios
    ]
    return sum(math.exp(min(each, 600)) for each in logs) / len(logs)


def _nth_failures(in_order: Iterable[Sighting], nth: int) -> list[tuple[bool, float, float]]:
    """Each with the candidate's share as drawn, and among the users not yet bet on."""
    others: tuple[set[int], set[int]] = set(), set()
    failures: Counter[int] = Counter()
    found = []
    for _at, is_failure, user, is_candidate, share in in_order:
        if failures[user] < nth:
            others[is_candidate].add(user)
            others[not is_candidate].discard(user)
            failures[user] += is_failure
            if failures[user] == nth:
                found.append((is_candidate, share, len(others[True]) / sum(map(len, others))))
                others[is_candidate].discard(user)
    return found


def split_is_off(sightings: Iterable[Sighting]) -> bool:
    """Whether users' first versions are too far from the percentage for it to be chance."""
    firsts: dict[int, tuple[bool, float]] = {}
    for sighting in sorted(sightings):
        firsts.setdefault(sighting.user, (sighting.is_candidate, sighting.share))
    ratios = [power**sign for power in (1.5, 3, 10) for sign in (1, -1)]
    return _stake(list(firsts.values()), ratios) * SPLIT_ALPHA >= 1
