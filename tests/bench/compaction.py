# /// script
# requires-python = ">=3.11"
# dependencies = ["httpx>=0.27", "psutil>=6", "pyyaml>=6"]
# ///
"""What turn 1,000 of a conversation costs against turn 20, with compaction at its defaults.

A compaction comes every ten turns, so each side is whole rounds of ten: turns 16-25 of ten young
conversations, and turns 951-1,050 of one old one. The sides take turns, so that they meet the same
load, and each compaction is awaited, as between a person's messages. Linux and SQLite only.
"""

from __future__ import annotations

import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from product import Product, bench_agent
from services import HERE, start_mocks

ROUNDS, TURNS_PER_ROUND = 10, 10
MESSAGE, LAST_WORD = "say 100", " w99"
OPEN_TASKS = "select count(*) from ac_agent_compact_task where state != 'done'"
STORED = "select sum(length(text) + length(coalesce(data, ''))) from ac_agent_block"


class Rig:
    def __init__(self, product: Product, client: httpx.Client) -> None:
        self.client = client
        self.database = next(product.home.rglob("*.sqlite3"))
        self.processes = product.server.tree()

    def number(self, query: str) -> int:
        with closing(sqlite3.connect(self.database, timeout=30)) as db:
            return int(db.execute(query).fetchone()[0] or 0)

    def cpu_ms(self) -> float:
        """From each process's own clock: psutil counts in steps longer than a turn."""
        return sum(time.clock_gettime(~process.pid << 3 | 2) for process in self.processes) * 1000

    def bytes_written(self) -> int:
        return sum(process.io_counters().write_chars for process in self.processes)

    def turn(self, session: str) -> None:
        body = {"message": MESSAGE, "session": session}
        run = self.client.post("/api/v1/agents/bench/runs", json=body).raise_for_status().json()
        if not run["output"].endswith(LAST_WORD):
            raise RuntimeError(f"wrong answer: {run}")

    def await_compaction(self) -> None:
        time.sleep(0.02)  # A task is queued just after the answer.
        deadline = time.monotonic() + 60
        while self.number(OPEN_TASKS):
            if time.monotonic() > deadline:
                raise RuntimeError("a compaction did not end")
            time.sleep(0.02)

    def measure_round(self, session: str) -> Counter[str]:
        in_turns, before = 0.0, (self.cpu_ms(), self.bytes_written(), self.number(STORED))
        for _ in range(TURNS_PER_ROUND):
            began = self.cpu_ms()
            self.turn(session)
            in_turns += self.cpu_ms() - began
            self.await_compaction()
        figures = {
            "CPU ms, while answering": in_turns,
            "CPU ms, with compaction and idling": self.cpu_ms() - before[0],
            "Bytes written to files": self.bytes_written() - before[1],
            "Bytes added to blocks": self.number(STORED) - before[2],
        }
        return Counter(figures)


def measure(rig: Rig) -> tuple[Counter[str], Counter[str]]:
    for number in range(950):
        rig.turn("old")
        if number % 50 == 49 or number > 930:
            rig.await_compaction()
    for number in range(15 * ROUNDS):
        rig.turn(f"young{number % ROUNDS}")
    rig.await_compaction()
    young, old = Counter[str](), Counter[str]()
    for number in range(ROUNDS):
        young += rig.measure_round(f"young{number}")
        old += rig.measure_round("old")
    return young, old


def main() -> None:
    with start_mocks() as mocks, TemporaryDirectory(prefix="bench-compaction-") as folder:
        product = Product(HERE.parents[1], Path(folder), "bench", {}, [])
        product.manage("migrate")
        product.import_agent(bench_agent(mocks) | {"compaction": {"enabled": True}})
        product.sign_in("requester")
        client = httpx.Client(
            base_url=product.base_url, headers=product.headers, timeout=60, trust_env=False
        )
        with product.server, client:
            young, old = measure(Rig(product, client))
    turns = ROUNDS * TURNS_PER_ROUND
    print("| For each turn | Turn 20 | Turn 1,000 | Ratio |\n| --- | --- | --- | --- |")
    for name in young:
        figures = f"{young[name] / turns:,.1f} | {old[name] / turns:,.1f}"
        print(f"| {name} | {figures} | {old[name] / young[name]:.2f} |")


if __name__ == "__main__":
    main()
