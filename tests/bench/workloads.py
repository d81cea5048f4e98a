"""The turns that each target is asked for. Every answer is checked."""

from __future__ import annotations

import argparse
import asyncio
import itertools
import json
import math
import sys
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial

import psutil

from client import Answer, Client, Thread, WrongAnswer
from meters import Postgres, Row, cpu_seconds, percentile, redis_cpu, rss_mb, sqlite_bytes
from profiling import profiled
from realistic import HISTORY, MEMORIES, SKILLS, TOOLS
from services import Mocks
from targets import Running, Target

PACE = 50
DELAY_LIMIT_MS = 250
MAX_TURNS = 50_000
TURNS_PER_THREAD = 10
"""Measured on each thread of the realistic agent."""
SWEEPS_SECONDS = 5
"""Long enough for a worker to have summed up the last run."""

Turn = Callable[[Client, Thread], Awaitable[None]]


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

    @property
    def worker(self) -> list[psutil.Process]:
        return self.running.product.worker.tree() if self.running.product else []

    def counters(self) -> tuple[float, ...]:
        return (
            cpu_seconds(self.running.server.tree()),
            cpu_seconds(self.worker) if self.worker else math.nan,
            self.postgres.cpu() if self.postgres else math.nan,
            redis_cpu(self.options.redis_url),
            self.postgres.size() if self.postgres else sqlite_bytes(self.running.folder),
        )

    def profile(self, workload: str) -> AbstractContextManager[None]:
        if not (self.options.profile and self.running.product):
            return nullcontext()
        return profiled(self.running.server.tree(), self.running.product.checkout, workload)

    @asynccontextmanager
    async def measure(self, workload: str) -> AsyncIterator[None]:
        rest = SWEEPS_SECONDS if self.worker else 0.3
        await asyncio.sleep(rest)
        self.first_tokens, self.delays = [], []
        with self.profile(workload):
            before, start = self.counters(), time.perf_counter()
            yield
            wall, turns = time.perf_counter() - start, len(self.first_tokens)
        await asyncio.sleep(rest)  # Work that a server defers past RUN_FINISHED counts too.
        spent = zip(before, self.counters(), strict=True)
        cpu, worker, pg, red, size = ((b - a) / turns for a, b in spent)
        row = Row(
            target=self.target.name,
            workload=workload,
            turns=turns,
            cpu_ms=cpu * 1000,
            worker_ms=worker * 1000,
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

    async def say(self, client: Client, thread: Thread, words: int, paced: bool = False) -> None:
        prompt = f"say {words} at {PACE}" if paced else f"say {words}"
        answer = await client.turn(thread, prompt)
        if answer.text != " ".join(f"w{i}" for i in range(words)):
            raise WrongAnswer(f"{prompt!r} gave {answer.text!r}")
        self.first_tokens.append(answer.deltas[0][0])
        if paced:
            self.delays.extend(word_delays(answer))

    async def look_up(self, client: Client, thread: Thread) -> None:
        key = uuid.uuid4().hex
        answer = await client.turn(thread, f'call lookup {{"key": "{key}"}}')
        if not answer.text.startswith("The tool said:") or f"value-of-{key}" not in answer.text:
            raise WrongAnswer(f"lookup of {key} gave {answer.text!r}")
        self.first_tokens.append(answer.deltas[0][0])

    async def converse(self, client: Client, thread: Thread, turns: int) -> None:
        """Answers of 20 words, and a tool call in every fifth turn."""
        for turn in range(1, turns + 1):
            await (self.say(client, thread, 20) if turn % 5 else self.look_up(client, thread))

    async def threads_with_history(self, count: int, turns: int) -> list[Thread]:
        threads = [Thread() for _ in range(count)]
        waiting = iter(threads)

        async def work(client: Client, _: int) -> None:
            for thread in waiting:
                await self.converse(client, thread, turns)

        await self.fan_out(8, work)
        return threads

    def check_last_request(self, turns: int) -> None:
        """The model got that many turns of the thread, and all that the agent has."""
        sent = json.dumps(self.mocks.requests()[-1]["body"])
        asked = sent.count('"say ') + sent.count('"call lookup ')
        answered = sent.count('"w0 w1 ') + sent.count('"The tool said:')
        if (asked, answered) != (turns, turns - 1):
            raise WrongAnswer(f"turn {turns} sent {asked} questions and {answered} answers")
        parts = [*TOOLS, *SKILLS, *MEMORIES] if self.mocks.is_realistic else []
        if missing := [part for part in parts if part not in sent]:
            raise WrongAnswer(f"the model was not sent {missing}")

    async def repeat(self, name: str, width: int, one: Turn) -> None:
        """Warm up, then keep `width` turns in flight."""
        await (self.on_old_threads if self.mocks.is_realistic else self.on_new_threads)(
            name, width, one
        )

    async def on_new_threads(self, name: str, width: int, one: Turn) -> None:
        async def until(deadline: float, client: Client) -> None:
            for _ in range(MAX_TURNS // width):
                await one(client, Thread())
                if time.monotonic() > deadline:
                    return

        await self.fan_out(1, lambda client, _: one(client, Thread()))
        await self.fan_out(width, lambda client, _: until(time.monotonic() + 0.5, client))
        async with self.measure(name):
            deadline = time.monotonic() + self.options.seconds
            await self.fan_out(width, lambda client, _: until(deadline, client))

    async def on_old_threads(self, name: str, width: int, one: Turn) -> None:
        earlier = HISTORY - TURNS_PER_THREAD // 2
        threads = iter(await self.threads_with_history(max(width, 16), earlier))

        async def work(client: Client, _: int) -> None:
            for thread in threads:
                for _turn in range(TURNS_PER_THREAD):
                    await one(client, thread)

        async with self.measure(name):
            await self.fan_out(width, work)
        self.check_last_request(earlier + TURNS_PER_THREAD)

    async def chat(self) -> None:
        await self.repeat("chat", 32, partial(self.say, words=200))

    async def short(self) -> None:
        await self.repeat("short", 1, partial(self.say, words=5))

    async def tool(self) -> None:
        await self.repeat("tool", 8, self.look_up)

    async def long(self) -> None:
        """Turns 91 to 110 of three threads against first turns, with 20-word answers."""
        threads = [Thread() for _ in range(3)]

        async def advance(turns: int, fresh: bool = False) -> None:
            async def work(client: Client, index: int) -> None:
                for _ in range(turns):
                    await self.say(client, Thread() if fresh else threads[index], 20)

            await self.fan_out(len(threads), work)

        await advance(90)
        async with self.measure("long@100"):
            await advance(20)
        self.check_last_request(110)
        async with self.measure("long@1"):
            await advance(20, fresh=True)

    async def paced(self) -> None:
        await self.fan_out(4, lambda client, _: self.say(client, Thread(), 5))
        levels = self.options.streams
        for streams in levels if self.running.product else self.options.peer_streams or levels:
            await self.overlap(streams)
            if self.rows[-1].delay_p99_ms >= DELAY_LIMIT_MS and not self.options.all_streams:
                return

    async def overlap(self, streams: int) -> None:
        """Clients start evenly over one answer's length and ask twice, so all of them overlap."""
        is_realistic = self.mocks.is_realistic
        threads = await self.threads_with_history(streams, HISTORY) if is_realistic else []

        async def work(client: Client, index: int) -> None:
            await asyncio.sleep(index / streams * 200 / PACE)
            for _ in range(2):
                await self.say(client, threads[index] if threads else Thread(), 200, paced=True)

        async with self.measure(f"paced@{streams}"):
            await self.fan_out(streams, work)
        self.check_last_request(HISTORY + 2 if threads else 1)

    async def soak(self) -> None:
        """Threads of one to ten turns, eight at once. Each tenth of the turns is a row."""
        tenth = self.options.soak_turns // 10
        lengths = itertools.cycle(range(1, 11))
        left = 0

        async def work(client: Client, _: int) -> None:
            nonlocal left
            while turns := min(next(lengths), left):
                left -= turns
                await self.converse(client, Thread(), turns)

        for part in range(1, 11):
            left = tenth
            async with self.measure(f"soak@{part * tenth}"):
                await self.fan_out(8, work)

    async def check_safeguards(self) -> None:
        """The product was measured with authentication, the gate and stored traces."""
        assert self.running.product
        with closing(Client(self.running.url, {}, False)) as stranger:
            try:
                await stranger.turn(Thread(), "say 1")
            except WrongAnswer as refusal:
                if "HTTP 401" not in str(refusal):
                    raise
            else:
                raise WrongAnswer("a request without a token was answered")
        with closing(Client(self.running.url, self.running.headers, False)) as client:
            answer = await client.turn(Thread(), 'call pay {"payee": "Acme", "amount": 5}')
        if not answer.is_interrupted or self.mocks.ledger():
            raise WrongAnswer("a payment did not wait for its approval")
        turns = sum(row.turns for row in self.rows if row.target == self.target.name)
        if (traced := self.running.product.traced_runs()) < turns:
            raise WrongAnswer(f"{turns} turns left only {traced} runs with a trace")


WORKLOADS = {
    workload.__name__: workload
    for workload in (Bench.chat, Bench.short, Bench.tool, Bench.long, Bench.paced, Bench.soak)
}
