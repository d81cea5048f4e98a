"""The rows as a Markdown table, and the goals that they meet or miss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict

from goals import verdicts
from meters import Row
from targets import PEERS
from workloads import DELAY_LIMIT_MS


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1f}" if abs(value) < 100 else f"{value:.0f}"


def report(rows: Sequence[Row]) -> str:
    rivals = [row for row in rows if row.target in PEERS and PEERS[row.target].persists]
    lines = [
        "| workload | target | turns | CPU ms/turn | worker ms | PG ms | Redis ms | turns/s "
        "| TTFT p50 ms | TTFT p99 ms | delay p99 ms | RSS MB | DB bytes/turn | x best peer |",
        "|---|---|" + "--:|" * 12,
    ]
    for workload in dict.fromkeys(row.workload for row in rows):
        best = min((r.cpu_ms for r in rivals if r.workload == workload), default=math.nan)
        for row in (r for r in rows if r.workload == workload):
            ratio = best / row.cpu_ms if row.cpu_ms else math.nan
            figures = map(figure, list(asdict(row).values())[3:])
            shown = "-" if math.isnan(ratio) else f"{ratio:.2f}"
            lines.append(
                f"| {' | '.join([workload, row.target, str(row.turns), *figures, shown])} |"
            )
    lines += ["", "x best peer: the best persisting peer's CPU ms/turn divided by this row's."]
    paced = [row for row in rows if row.workload.startswith("paced@")]
    for target in dict.fromkeys(row.target for row in paced):
        held = [r for r in paced if r.target == target and r.delay_p99_ms < DELAY_LIMIT_MS]
        most = max((int(r.workload.partition("@")[2]) for r in held), default=0)
        lines.append(f"{target}: held {most} streams with p99 delay under {DELAY_LIMIT_MS} ms.")
    for target in dict.fromkeys(row.target for row in rows if row.target not in PEERS):
        lines += ["", f"Goals of {target}:"]
        for text, is_met in verdicts([row for row in rows if row.target == target], rivals):
            lines.append(f"- {'met' if is_met else 'MISSED'}: {text}")
    return "\n".join(lines)
