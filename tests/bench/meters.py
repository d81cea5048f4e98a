"""CPU time, memory and stored bytes of a server and its stores."""

from __future__ import annotations

import math
import sqlite3
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import psycopg
import redis

from services import Service, process_tree


def cpu_seconds(tree: Sequence[psutil.Process]) -> float:
    """User and system time of these processes and of the children they have reaped."""
    total = 0.0
    for process in tree:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def wait_until_idle(service: Service) -> None:
    """A server may go on loading after it is ready, which is no part of a turn."""
    for _ in range(60):
        before = cpu_seconds(service.tree())
        time.sleep(1)
        if cpu_seconds(service.tree()) - before < 0.025:
            return


def rss_mb(tree: Sequence[psutil.Process]) -> float:
    total = 0
    for process in tree:
        with suppress(psutil.NoSuchProcess):
            total += 0 if process.name() == "uv" else process.memory_info().rss
    return total / 2**20


def sqlite_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix in (".db", ".sqlite", ".sqlite3"):
            with closing(sqlite3.connect(path, timeout=30)) as db:
                query = "select page_count * page_size from pragma_page_count, pragma_page_size"
                total += db.execute(query).fetchone()[0]
    return total


@dataclass(frozen=True)
class Postgres:
    url: str
    admin: psycopg.Connection[tuple[int]]

    def number(self, query: str, *params: str) -> int:
        return self.admin.execute(query, params).fetchall()[0][0]

    def size(self) -> int:
        return self.number("select pg_database_size(%s)", urlsplit(self.url).path[1:])

    def cpu(self) -> float:
        """The whole server's CPU time, or NaN if its processes cannot be seen from here."""
        with suppress(psutil.Error):
            backend = psutil.Process(self.admin.info.backend_pid)
            if backend.name().startswith("postgres"):
                return cpu_seconds(process_tree(backend.ppid()))
        return math.nan


@contextmanager
def scratch_database(server_url: str | None) -> Iterator[Postgres | None]:
    """A new database on that server, dropped afterwards; None stands for SQLite."""
    if not server_url:
        yield None
        return
    name = f"bench_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"create database {name}")
        try:
            yield Postgres(urlsplit(server_url)._replace(path=f"/{name}").geturl(), admin)
        finally:
            admin.execute(f"drop database {name} with (force)")


def redis_cpu(url: str | None) -> float:
    if not url:
        return math.nan
    with redis.Redis.from_url(url) as connection:
        info = connection.info("cpu")
    return float(info["used_cpu_sys"] + info["used_cpu_user"])


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1] if values else math.nan


@dataclass(frozen=True)
class Row:
    target: str
    workload: str
    turns: int
    cpu_ms: float
    worker_ms: float
    postgres_ms: float
    redis_ms: float
    turns_per_s: float
    ttft_p50_ms: float
    ttft_p99_ms: float
    delay_p99_ms: float
    rss_mb: float
    db_bytes: float
