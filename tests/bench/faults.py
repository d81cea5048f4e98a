"""The crash test at full length: `uv run python tests/bench/faults.py [ROUNDS]`.

It uses SQLite, or PostgreSQL and Redis if TEST_DATABASE_URL and TEST_REDIS_URL are set.
"""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    rounds = sys.argv[1] if len(sys.argv) > 1 else "200"
    command = [sys.executable, "-m", "pytest", "-q", "-s", "tests/approvals/test_crashes.py"]
    root = Path(__file__).resolve().parents[2]
    sys.exit(subprocess.call(command, cwd=root, env={**os.environ, "TEST_CRASH_ROUNDS": rounds}))
