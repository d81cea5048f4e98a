"""The timings of both sizes, side by side."""

import statistics
from itertools import groupby
from typing import NamedTuple

SLOWEST_SHOWN = 5


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    family: str
    """Names the many pages that are folded into a few rows."""
    limit: float | None


def markdown(usual, large, *, cpu, folded):
    lines = ["| What | Usual | Ten times | Ratio |", "| --- | --: | --: | --: |"]
    column = "cpu_seconds" if cpu else "seconds"
    for family, names in groupby(usual, key=lambda name: usual[name].family):
        rows = [
            (name, getattr(usual[name], column), getattr(large[name], column)) for name in names
        ]
        for name, *seconds in _folded(family, rows) if family and folded else rows:
            limit = usual[name].limit if name in usual else None
            cells = [_shown(each, limit) for each in seconds]
            ratio = f"{seconds[1] / seconds[0]:.1f}" if seconds[0] else ""
            what = f"{name} (limit {limit:g} s)" if limit else name
            lines.append(f"| {what} | {' | '.join(cells)} | {ratio} |")
    return "\n".join(lines)


def _folded(family, rows):
    _names, *sizes = zip(*rows, strict=True)
    slowest = sorted(rows, key=lambda row: -row[2])[:SLOWEST_SHOWN]
    return [(f"{family}: the median of {len(rows)}", *map(statistics.median, sizes)), *slowest]


def _shown(seconds, limit):
    if limit and seconds > limit:
        return f"**{seconds:.2f} s, over**"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{seconds < 0.02:d}f} ms"
