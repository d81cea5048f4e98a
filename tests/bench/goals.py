"""Each goal that the rows can settle, as met or missed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from meters import Row
from workloads import DELAY_LIMIT_MS

CPU_SHARES = {"chat": 1 / 5, "short": 1 / 2, "tool": 1 / 2, "long@100": 1 / 3, "paced@50": 1 / 3}
MANY_STREAMS = "paced@500"
SOAK_GROWTH = 0.02

Verdict = tuple[str, bool]


def verdicts(ours: Sequence[Row], rivals: Sequence[Row]) -> Iterator[Verdict]:
    """`rivals` are the rows of the peers that store their turns."""
    for row in ours:
        theirs = [rival for rival in rivals if rival.workload == row.workload]
        if theirs and row.workload in CPU_SHARES:
            yield from _beside_the_peer(row, theirs)
        if row.workload == MANY_STREAMS:
            yield from _many_streams(row, rivals)
    if samples := [row.rss_mb for row in ours if row.workload.startswith("soak@")]:
        limit = samples[0] * (1 + SOAK_GROWTH)
        figures = f"{samples[0]:.1f} MB after the first tenth, {samples[-1]:.1f} at the end"
        yield f"soak, memory: {figures} (at most {limit:.1f})", samples[-1] <= limit


def _beside_the_peer(row: Row, theirs: Sequence[Row]) -> Iterator[Verdict]:
    cpu, goal = min(rival.cpu_ms for rival in theirs), CPU_SHARES[row.workload]
    figures = f"{row.cpu_ms:.1f} ms against {cpu:.1f}, {row.cpu_ms / cpu:.0%}"
    yield f"{row.workload}, CPU: {figures} (at most {goal:.0%})", row.cpu_ms <= cpu * goal
    first = min(rival.ttft_p50_ms for rival in theirs)
    figures = f"{row.ttft_p50_ms:.1f} ms against {first:.1f}"
    yield f"{row.workload}, first token: {figures}", row.ttft_p50_ms <= first


def _many_streams(row: Row, rivals: Sequence[Row]) -> Iterator[Verdict]:
    figures = f"p99 delay {row.delay_p99_ms:.0f} ms (under {DELAY_LIMIT_MS})"
    yield f"{row.workload}, held: {figures}", row.delay_p99_ms < DELAY_LIMIT_MS
    for rival in (rival for rival in rivals if rival.workload.startswith("paced@")):
        figures = f"{row.rss_mb:.0f} MB against {rival.rss_mb:.0f}"
        whose = f"{rival.target} at {rival.workload}"
        yield f"{row.workload}, memory: {figures} of {whose}", row.rss_mb <= rival.rss_mb
