"""Releases under made-up traffic, judged by the product's own code.

For the table in the docs: `uv run pytest tests/bench/extremes/releases.py -s`.
"""

import statistics
import uuid

import numpy as np

from agents.candidates import GrayPlan
from gray_release.assignment import place_of
from gray_release.judging import STREAK, Attempt, Count, Evidence, judge
from gray_release.sequential import Sighting

USERS, RUNS, LOOK_EVERY = 400, 6000, 20
NO_COUNT = Count(0, 0, 0)


def trial(seed, stable_rate, candidate_rate, *, percent=20, spread=1.0, outage=range(0)):
    """How many runs the candidate had had when it was rolled back. None if it never was."""
    random, plan = np.random.default_rng(seed), GrayPlan(percent=percent, steps=())
    activity, proneness = random.lognormal(0, spread, USERS), random.exponential(1, USERS)
    has_candidate = [place_of(uuid.UUID(int=seed), user) < percent for user in range(USERS)]
    rates = proneness * np.where(has_candidate, candidate_rate, stable_rate)
    users = random.choice(USERS, RUNS, p=activity / activity.sum())
    failures = random.random(RUNS) < rates[users]
    sightings, seen, attempts, is_news = [], set(), ([], []), False
    for at, (user, fails) in enumerate(zip(users.tolist(), failures.tolist(), strict=True)):
        is_candidate, fails = has_candidate[user], fails or at in outage
        attempts[is_candidate].append(Attempt(at, user, fails, at in outage))
        if fails or user not in seen:
            seen.add(user)
            sightings.append(Sighting(at, fails, user, is_candidate, percent / 100))
        is_news |= fails and is_candidate  # Nothing else can bring a rollback nearer.
        if is_news and (at + 1) % LOOK_EVERY == 0:
            is_news, latest, nearby = False, attempts[True][-STREAK:], attempts[False][-600:]
            evidence = Evidence(sightings, latest, nearby, NO_COUNT, NO_COUNT, NO_COUNT, 0)
            if judge(plan, evidence).action == "roll_back":
                return len(attempts[True])
    return None


def simulate(trials, *rates, **options):
    """The share of candidates that were rolled back, and the median of their runs until then."""
    results = [trial(seed, *rates, **options) for seed in range(trials)]
    caught = sum(result is not None for result in results)
    return caught / trials, statistics.median(result or float("inf") for result in results)
