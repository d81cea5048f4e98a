"""Seeded traffic through the product's test: `uv run python -m tests.monitoring.drift_simulation`.

400 people of log-normal activity, whose proneness to errors is exponentially distributed. The
baseline is the day before, and there is a look every 20 seconds.
"""

import random
import statistics
from collections import deque
from itertools import accumulate

from sessions.monitoring.drift import WINDOW, Attempts, Reading

PEOPLE, LOOK_SECONDS, DAY = 400, 20, 86_400


def first_alarm(seed, per_minute, usual, *, then=None, noisy=False, seconds=DAY):
    """Seconds until the alarm, or None. From second 0, everyone fails at least at rate `then`."""
    rng = random.Random(seed)
    activity = list(accumulate(rng.lognormvariate(0, 1.5) for _ in range(PEOPLE)))
    proneness = [usual * rng.expovariate(1) for _ in range(PEOPLE)]
    earlier = rng.choices(proneness, cum_weights=activity, k=round(per_minute * 1440))
    baseline = Attempts(sum(rng.random() < rate for rate in earlier), len(earlier))
    window, people, clock = deque(), {}, -WINDOW.seconds

    def count(person, failed, sign):
        before = people.pop(person, Attempts(0, 0))
        if before.total + sign:
            people[person] = Attempts(before.failed + sign * failed, before.total + sign)

    for look in range(0, seconds, LOOK_SECONDS):
        while clock <= look:
            [person] = rng.choices(range(PEOPLE), cum_weights=activity)
            failed = rng.random() < max(proneness[person], then if then and clock > 0 else 0)
            window.append((clock, person, failed))
            count(person, failed, 1)
            clock += rng.expovariate(per_minute / 60)
        while window and window[0][0] < look - WINDOW.seconds:
            count(*window.popleft()[1:], -1)
        extra = [Attempts(500, 500)] if noisy else []
        if Reading([*people.values(), *extra], baseline).has_drifted:
            return look
    return None


def false_alarms(days, per_minute, usual, **options):
    return sum(first_alarm(seed, per_minute, usual, **options) is not None for seed in range(days))


def delays(trials, per_minute, usual, then):
    """Of the trials that were caught within an hour, in minutes."""
    found = (first_alarm(n, per_minute, usual, then=then, seconds=3600) for n in range(trials))
    return [seconds / 60 for seconds in found if seconds is not None]


if __name__ == "__main__":
    for rate in (0.2, 2, 20):
        quiet = [false_alarms(50, rate, 0.02), false_alarms(50, rate, 0.1)]
        print(f"{rate} runs a minute: false alarms in 50 days at 2% and 10%: {quiet};", end=" ")
        print(f"at 2% with a person who always fails: {false_alarms(50, rate, 0.02, noisy=True)}")
        for then in (0.2, 0.5, 1):
            caught = delays(50, rate, 0.02, then)
            median = f"{statistics.median(caught):.1f} min" if caught else "none"
            print(f"  2% to {then:.0%}: {len(caught)} of 50 caught, median {median}")
