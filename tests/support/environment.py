import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def forget_real_settings():
    """No test may reach a real installation or spend a real key."""
    for name in list(os.environ):
        if name.startswith(("COUNTERSIGN_", "OTEL_")) or name.endswith(("_API_KEY", "_BASE_URL")):
            del os.environ[name]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def missing(reason):
    """Skip on a user's machine. In CI, which installs everything, fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require_program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or missing(f"needs {names[0]} on the PATH")


def eventually(probe, timeout=30):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.03)
    return value
