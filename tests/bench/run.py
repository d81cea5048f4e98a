# /// script
# requires-python = ">=3.11"
# dependencies = [
#   "httptools>=0.6", "orjson>=3.10", "psutil>=6", "psycopg[binary]>=3.2", "py-spy>=0.4",
#   "pyyaml>=6", "redis>=5", "uvloop>=0.21",
# ]
# ///
"""Measure AG-UI agent servers, one at a time, against the same mock model and MCP server."""

from __future__ import annotations

import argparse
import json
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

import uvloop

from client import WrongAnswer
from meters import Row, scratch_database, wait_until_idle
from report import report
from services import HERE, PROVIDERS, Mocks, start_mocks
from targets import PEERS, PRODUCTS, Checkout, Target
from workloads import WORKLOADS, Bench


def run_target(target: Target, mocks: Mocks, options: argparse.Namespace, rows: list[Row]) -> bool:
    """Add the target's rows; False if any answer was wrong."""
    with (
        scratch_database(options.database_url) as postgres,
        target.start(mocks, postgres.url if postgres else None, options.redis_url) as running,
        running.product.worker if running.product and options.worker else nullcontext(),
    ):
        wait_until_idle(running.server)
        if running.product and options.worker:
            wait_until_idle(running.product.worker)
        bench = Bench(target, running, mocks, postgres, options, rows)
        steps = [WORKLOADS[name] for name in options.workloads]
        for step in [*steps, Bench.check_safeguards] if running.product else steps:
            try:
                uvloop.run(step(bench))
            except WrongAnswer as error:
                log = running.server.log_tail()
                print(f"FAILED {target.name} {step.__name__}: {error}\n{log}", file=sys.stderr)
                return False
    return True


def parse_options(argv: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--targets", nargs="+", choices=[*PEERS, *PRODUCTS], default=[*PEERS, "product"])
    add("--product", type=Path, default=HERE.parents[1], metavar="DIR", help="another checkout")
    add("--workloads", nargs="+", choices=WORKLOADS, default=[w for w in WORKLOADS if w != "soak"])
    add("--realistic", action="store_true", help="30 tools, 5 skills, memory, 20 turns of history")
    add("--provider", choices=PROVIDERS, default="openai", help="the mock model's format")
    add("--worker", action="store_true", help="run the product's worker too, and meter it apart")
    add("--database-url", help="a PostgreSQL role that may create databases; default: SQLite")
    add("--redis-url", help="given to the product, and metered")
    add("--seconds", type=float, default=5, help="length of chat, short and tool (default 5)")
    add("--streams", nargs="+", type=int, default=[50, 200, 500], help="levels for paced")
    add("--peer-streams", nargs="+", type=int, help="the peers' levels, if they differ")
    add("--soak-turns", type=int, default=20_000, help="length of soak (default 20,000)")
    add("--all-streams", action="store_true", help="go on past the first level that is too slow")
    add("--profile", action="store_true", help="say where the product's time goes")
    add("--json", action="store_true", help="print the rows as JSON instead of a table")
    options = parser.parse_args(argv)
    if options.seconds <= 0 or min([*options.streams, *(options.peer_streams or ())]) < 1:
        parser.error("--seconds, --streams and --peer-streams must be positive")
    if options.soak_turns < 10:
        parser.error("--soak-turns must be at least 10")
    if options.worker and not (options.redis_url and options.database_url):
        parser.error("--worker needs --database-url and --redis-url")
    is_plain = options.provider == "openai" and not options.realistic
    if not is_plain and set(options.targets) - {"agno", *PRODUCTS}:
        parser.error("--realistic and --provider need --targets of agno and the product only")
    return options


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, so children stop too.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))
    targets = [
        PEERS.get(name) or Checkout(name, options.product, PRODUCTS[name])
        for name in options.targets
    ]
    rows: list[Row] = []
    passed = True
    with start_mocks(options.provider, options.realistic) as mocks:
        for target in targets:
            try:
                passed &= run_target(target, mocks, options, rows)
            except RuntimeError as error:
                print(f"FAILED {target.name}: {error}", file=sys.stderr)
                passed = False
    plain = json.loads(json.dumps([asdict(row) for row in rows]), parse_constant=lambda _: None)
    print(json.dumps(plain, indent=1) if options.json else report(rows))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
