"""`manage.py serve` as a real process."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import httpx
from django.conf import settings
from django.db import connection

from tests.support.environment import ROOT, eventually, free_port

MANAGE = (sys.executable, str(ROOT / "manage.py"))
MAIL_PORT = free_port()


def own_home(folder):
    """The environment of an embedded installation that has nothing to do with the tests' one."""
    return {"COUNTERSIGN_HOME": str(folder), "DATABASE_URL": "", "REDIS_URL": ""}


def shared_database():
    """The environment of a process that works on the tests' database."""
    url = settings.DATABASE_URL
    if url:
        url = urlsplit(url)._replace(path=f"/{connection.settings_dict['NAME']}").geturl()
    return {
        "DATABASE_URL": url,
        "COUNTERSIGN_LEASE_SECONDS": "3",
        "COUNTERSIGN_ALLOWED_NETWORKS": "127.0.0.1",
        "COUNTERSIGN_EMAIL_HOST": "127.0.0.1",
        "COUNTERSIGN_EMAIL_PORT": str(MAIL_PORT),
        "COUNTERSIGN_EMAIL_TLS": "0",
    }


def start_celery(log, *arguments, env):
    with log.open("ab") as file:
        return subprocess.Popen(
            [sys.executable, "-m", "celery", "-A", "config.celery", *arguments],
            env=child_environment(env),
            cwd=ROOT,
            stdout=file,
            stderr=file,
        )


@contextmanager
def celery_worker(folder):
    """A worker and beat on Redis, as a cluster runs them beside its web processes."""
    options = ["--beat", "--schedule", str(folder / "schedule")]
    process = start_celery(folder / "worker.log", "worker", *options, env=shared_database())
    try:
        yield
    finally:
        process.terminate()
        process.wait(60)


def child_environment(env):
    return {**os.environ, "DJANGO_SETTINGS_MODULE": "config.settings", **env}


def manage(*args, env):
    return subprocess.run(
        [*MANAGE, *args], env=child_environment(env), capture_output=True, text=True, timeout=300
    )


class Server:
    def __init__(self, log, *options, env, command=MANAGE, cwd=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._command = [*command, "serve", "--port", str(self.port), *options]
        self._log, self._env, self._cwd = log, env, cwd
        self.process = None

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8")

    @property
    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                env=child_environment(self._env),
                cwd=self._cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            eventually(self._is_ready, timeout=300)
        except BaseException:
            self.kill()
            raise

    def _is_ready(self):
        assert self.is_running, self.output
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False, verify=False).is_success
        return False

    def stop(self):
        """Ctrl-C. Returns the exit status."""
        if self.is_running:
            self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """A crash, then a new process on the same port and data."""
        self.kill()
        self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
