"""The turns that each target is asked for. Every answer is checked."""

from __future__ import annotations

import argparse
import asyncio
import itertools
import math
import sys
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field

from client import Answer, Client, Thread, WrongAnswer
from meters import Postgres, Row, cpu_seconds, percentile, redis_cpu, rss_mb, sqlite_bytes
from services import Mocks
from targets import Running, Target

PACE = 50
DELAY_LIMIT_MS = 250
MAX_TURNS = 50_000


def word_delays(answer: Answer) -> Iterator[float]:
    """How long after the provider's schedule each word came, counted from the request."""
    index = itertools.count()
    for at, delta in answer.deltas:
        yield from (at - next(index) / PACE for _ in range(delta.count("w")))


@dataclass
class Bench:
    target: Target
    running: Running
    mocks: Mocks
    postgres: Postgres | None
    options: argparse.Namespace
    rows: list[Row]
    first_tokens: list[float] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)

    def counters(self) -> tuple[float, float, float, float]:
        return (
            cpu_seconds(self.running.server.tree()),
            self.postgres.cpu() if self.postgres else math.nan,
            redis_cpu(self.options.redis_url),
            self.postgres.size() if self.postgres else sqlite_bytes(self.running.folder),
        )

    @asynccontextmanager
    async def measure(self, workload: str) -> AsyncIterator[None]:
        await asyncio.sleep(0.3)
        self.first_tokens, self.delays = [], []
        before, start = self.counters(), time.perf_counter()
        yield
        wall, turns = time.perf_counter() - start, len(self.first_tokens)
        await asyncio.sleep(0.3)  # Work that a server defers past RUN_FINISHED counts too.
        cpu, pg, red, size = ((b - a) / turns for a, b in zip(before, self.counters(), strict=True))
        row = Row(
            target=self.target.name,
            workload=workload,
            turns=turns,
            cpu_ms=cpu * 1000,
            postgres_ms=pg * 1000,
            redis_ms=red * 1000,
            turns_per_s=turns / wall,
            ttft_p50_ms=percentile(self.first_tokens, 0.5) * 1000,
            ttft_p99_ms=percentile(self.first_tokens, 0.99) * 1000,
            delay_p99_ms=percentile(self.delays, 0.99) * 1000,
            rss_mb=rss_mb(self.running.server.tree()),
            db_bytes=size,
        )
        if self.target.persists and workload == "chat" and size <= 0:
            raise WrongAnswer("the database did not grow, so the turns were not persisted")
        self.rows.append(row)
        print(f"{row.target} {workload}: {row.cpu_ms:.1f} CPU ms/turn", file=sys.stderr)

    async def fan_out(self, count: int, work: Callable[[Client, int], Awaitable[None]]) -> None:
        async def worker(index: int) -> None:
            client = Client(self.running.url, self.running.headers, self.target.resend_history)
            with closing(client):
                await work(client, index)

        try:
            async with asyncio.TaskGroup() as group:
                for index in range(count):
                    group.create_task(worker(index))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def say(
        self, client: Client, words: int, thread: Thread | None = None, paced: bool = False
    ) -> None:
        prompt = f"say {words} at {PACE}" if paced else f"say {words}"
        answer = await client.turn(thread or Thread(), prompt)
        if answer.text != " ".join(f"w{i}" for i in range(words)):
            raise WrongAnswer(f"{prompt!r} gave {answer.text!r}")
        self.first_tokens.append(answer.deltas[0][0])
        if paced:
            self.delays.extend(word_delays(answer))

    async def look_up(self, client: Client) -> None:
        key = uuid.uuid4().hex
        answer = await client.turn(Thread(), f'call lookup {{"key": "{key}"}}')
        if not answer.text.startswith("The tool said:") or f"value-of-{key}" not in answer.text:
            raise WrongAnswer(f"lookup of {key} gave {answer.text!r}")
        self.first_tokens.append(answer.deltas[0][0])

    async def repeat(self, name: str, width: int, one: Callable[[Client], Awaitable[None]]) -> None:
        """Warm up, then keep `width` turns in flight, each on a new thread, for --seconds."""

        async def until(deadline: float, client: Client) -> None:
            for _ in range(MAX_TURNS // width):
                await one(client)
                if time.monotonic() > deadline:
                    return

        await self.fan_out(1, lambda client, _: one(client))
        await self.fan_out(width, lambda client, _: until(time.monotonic() + 0.5, client))
        async with self.measure(name):
            deadline = time.monotonic() + self.options.seconds
            await self.fan_out(width, lambda client, _: until(deadline, client))

    async def chat(self) -> None:
        await self.repeat("chat", 32, lambda client: self.say(client, 200))

    async def short(self) -> None:
        await self.repeat("short", 1, lambda client: self.say(client, 5))

    async def tool(self) -> None:
        await self.repeat("tool", 8, self.look_up)

    async def long(self) -> None:
        """Turns 91 to 110 of three threads against first turns, with 20-word answers."""
        threads = [Thread() for _ in range(3)]

        async def advance(turns: int, fresh: bool = False) -> None:
            async def work(client: Client, index: int) -> None:
                for _ in range(turns):
                    await self.say(client, 20, None if fresh else threads[index])

            await self.fan_out(len(threads), work)

        await advance(90)
        async with self.measure("long@100"):
            await advance(20)
        roles = [message["role"] for message in self.mocks.requests()[-1]["body"]["messages"]]
        if (counts := (roles.count("user"), roles.count("assistant"))) != (110, 109):
            raise WrongAnswer(f"turn 110 sent the model {counts} user and assistant messages")
        async with self.measure("long@1"):
            await advance(20, fresh=True)

    async def paced(self) -> None:
        """Clients start evenly over one answer's length and ask twice, so all of them overlap."""
        await self.fan_out(4, lambda client, _: self.say(client, 5))
        for streams in self.options.streams:

            async def work(client: Client, index: int, streams: int = streams) -> None:
                await asyncio.sleep(index / streams * 200 / PACE)
                for _ in range(2):
                    await self.say(client, 200, paced=True)

            async with self.measure(f"paced@{streams}"):
                await self.fan_out(streams, work)
            if self.rows[-1].delay_p99_ms >= DELAY_LIMIT_MS and not self.options.all_streams:
                return


WORKLOADS = {w.__name__: w for w in (Bench.chat, Bench.short, Bench.tool, Bench.long, Bench.paced)}
