"""Commands in a network namespace that has only loopback."""

import os
import subprocess
import sys

from tests.support.environment import ROOT, missing, require_program
from tests.support.starting import own_home


def isolated(*command, env):
    return subprocess.run(
        [ROOT / "tests/outside/isolated", *command],
        env=env,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def require_isolation():
    for program in ("unshare", "ip"):
        require_program(program)
    if (tried := isolated("true", env=os.environ)).returncode:
        missing(f"needs a network namespace: {tried.stdout}")


def isolated_tests(path, home, **variables):
    """On SQLite: no database server can be reached from in there."""
    env = os.environ | own_home(home) | {"TEST_DATABASE_URL": "", "TEST_REDIS_URL": ""}
    return isolated(sys.executable, "-m", "pytest", "-q", path, env=env | variables)
