"""Starting a process by forking one that has already done its imports, which are most of a start.

This file is also the program of that template. It takes a request a line, and answers with one.
"""

import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from importlib import import_module
from pathlib import Path


class Template:
    """It ends with the process that made it."""

    def __init__(self, modules, *, env, cwd):
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, *modules],
            env=env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def ask(self, **request):
        with self._lock:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())

    def fork(self, arguments, *, env, stdout, stderr):
        """`arguments` are Python's own: a script or `-m MODULE`. The outputs are files' paths."""
        outputs = [str(stdout), str(stderr)]
        return Forked(self, self.ask(arguments=arguments, env=env, outputs=outputs))


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, template, pid):
        self._template, self.pid, self.returncode = template, pid, None

    def poll(self):
        if self.returncode is None:
            self.returncode = self._template.ask(poll=self.pid)
        return self.returncode

    def wait(self, timeout=300):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(f"process {self.pid}", timeout)
            time.sleep(0.02)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _become(arguments, env, outputs):
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate([os.devnull, *outputs]):
        with Path(path).open("ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = arguments
        runpy.run_path(arguments[0], run_name="__main__")


def _serve_as_template(modules):
    gc.disable()
    for module in modules:
        import_module(module)
    assert threading.active_count() == 1, "a fork would lose the threads that an import started"
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            has_ended, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if has_ended else None
        elif not (answer := os.fork()):
            _become(**request)
            return
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve_as_template(sys.argv[1:])
