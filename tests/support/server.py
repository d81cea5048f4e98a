"""`manage.py serve`, other commands and Celery as real processes."""

import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.environment import ROOT, eventually, free_port
from tests.support.starting import shared_database, start

MANAGE = (sys.executable, str(ROOT / "manage.py"))


def start_celery(log, *arguments, env):
    command = [sys.executable, "-m", "celery", "-A", "config.celery", *arguments]
    return start(command, env=env, stdout=log, stderr=log)


@contextmanager
def celery_worker(folder):
    """A worker and beat on Redis, as a cluster runs them beside its web processes."""
    # Alone, it has no other workers to wait for.
    options = ["--beat", "--schedule", str(folder / "schedule"), "--without-mingle"]
    process = start_celery(folder / "worker.log", "worker", *options, env=shared_database())
    try:
        yield
    finally:
        process.terminate()
        process.wait(60)


def manage(*args, env):
    with TemporaryDirectory() as folder:
        outputs = {name: Path(folder, name) for name in ("stdout", "stderr")}
        process = start([*MANAGE, *args], env=env, **outputs)
        try:
            status = process.wait(300)
        finally:
            process.kill()
        printed = (file.read_text(encoding="utf-8") for file in outputs.values())
        return subprocess.CompletedProcess(args, status, *printed)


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
        self.process = start(
            self._command, env=self._env, cwd=self._cwd, stdout=self._log, stderr=self._log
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

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)

    def stop(self):
        """Ctrl-C. Returns the exit status."""
        if self.is_running:
            self.interrupt()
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
