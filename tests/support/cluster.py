"""Two web processes, two workers and beat, on a PostgreSQL and a Redis that a test may crash."""

import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import jwt
import psycopg
import redis

from tests.support.api import at_once
from tests.support.databases import Database, postgres_data
from tests.support.environment import eventually, free_port, require_program
from tests.support.server import Server, manage, start_celery
from tests.support.starting import MAIL_PORT

OUTAGE_SECONDS = 3


def approvers_of(payment):
    identity = payment.headers["x-caller-identity"]
    return jwt.decode(identity, options={"verify_signature": False})["approvers"]


class Process:
    def __init__(self, launch):
        self._launch, self.process = launch, None

    def start(self):
        self.process = self._launch()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()


class CeleryProcess(Process):
    def __init__(self, log, *arguments, env, banner):
        super().__init__(partial(start_celery, log, *arguments, env=env))
        self._log, self._banner, self._starts = log, banner, 0

    def start(self):
        super().start()
        self._starts += 1
        eventually(lambda: self._log.read_text().count(self._banner) >= self._starts, timeout=300)


class Cluster:
    def __init__(self, folder, postgres_url, running_postgres):
        self._running_postgres, self._postgres = running_postgres, ExitStack()
        self.database = Database("", partial(psycopg.connect, postgres_url, autocommit=True))
        port = free_port()
        self.redis = redis.Redis("127.0.0.1", port)
        options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", "redis"]
        self._redis = Process(
            partial(subprocess.Popen, [require_program("redis-server"), *options], cwd=folder)
        )
        self._env = env = {
            "COUNTERSIGN_HOME": str(folder / "home"),
            "DATABASE_URL": f"{postgres_url}/postgres",
            "REDIS_URL": f"redis://127.0.0.1:{port}/0",
            "COUNTERSIGN_LEASE_SECONDS": "5",
            "COUNTERSIGN_EMAIL_HOST": "127.0.0.1",
            "COUNTERSIGN_EMAIL_PORT": str(MAIL_PORT),
            "COUNTERSIGN_EMAIL_TLS": "0",
        }
        self.web = [Server(folder / f"web{number}.log", env=env) for number in (1, 2)]
        self.workers = [
            CeleryProcess(folder / f"{name}.log", "worker", "-n", name, env=env, banner="[queues]")
            for name in ("worker1", "worker2")
        ]
        beat = ["beat", "--schedule", str(folder / "schedule")]
        self.beat = CeleryProcess(folder / "beat.log", *beat, env=env, banner="is starting.")

    def manage(self, *arguments):
        """The last line that a command prints."""
        done = manage(*arguments, env=self._env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()[-1]

    def start(self):
        self._postgres.enter_context(self._running_postgres())
        self._start_redis()
        self.manage("verify_audit")  # Any command migrates.
        processes = *self.web, *self.workers, self.beat
        at_once(*(each.start for each in processes))

    def stop(self):
        for each in (*self.web, *self.workers, self.beat, self._redis):
            if each.process:
                each.kill()
        self._postgres.close()

    def crash_postgres(self):
        self._postgres.close()
        time.sleep(OUTAGE_SECONDS)
        self._postgres.enter_context(self._running_postgres())

    def crash_redis(self):
        """It comes back empty."""
        self._redis.kill()
        time.sleep(OUTAGE_SECONDS)
        self._start_redis()

    def _start_redis(self):
        def answers():
            with suppress(redis.ConnectionError):
                return self.redis.ping()

        self._redis.start()
        eventually(answers)


@contextmanager
def running_cluster(folder):
    with postgres_data() as postgres:
        cluster = Cluster(folder, *postgres)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
