import os
import shutil
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PORTS_IN_A_BLOCK = 250


def forget_real_settings():
    """No test may reach a real installation or spend a real key."""
    for name in list(os.environ):
        if name.startswith(("COUNTERSIGN_", "OTEL_")) or name.endswith(("_API_KEY", "_BASE_URL")):
            del os.environ[name]


def _own_ports():
    """Below the range that the system hands out, in blocks that no other test process uses.

    So nothing takes the port of a server while a test has it down.
    """
    claims = []
    for first in range(11_000, 32_000, PORTS_IN_A_BLOCK):
        with suppress(OSError):
            claims.append(socket.create_server(("127.0.0.1", first)))
            yield from range(first + 1, first + PORTS_IN_A_BLOCK)


_ports, _ports_lock = _own_ports(), threading.Lock()


def free_port():
    with _ports_lock:
        for port in _ports:
            with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                return port
    raise OSError("No port is left.")


def is_listening(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def missing(reason):
    """Skip on a user's machine. In CI, which installs everything, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or missing(f"needs {names[0]} on the PATH")


def eventually(probe, timeout=30):
    """The first true value that `probe` gives."""
    began = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - began
        assert waited < timeout, "it never came true"
        # In a long wait, frequent probes would take the CPU from the work that they wait for.
        time.sleep(min(0.03 + waited / 8, 0.25))
    return value
