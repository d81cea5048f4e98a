"""Times everything that people use, on an installation of a usual size and on one ten times that.

Each size is measured by a process of its own, since a process can set Django up only once.
"""

import argparse
import multiprocessing
import os
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from tests.bench.everyday.table import markdown
from tests.support.environment import forget_real_settings

SECTIONS = [
    "commands",
    "protocols",
    "chat",
    "console",
    "releasing",
    "knowledge",
    "jobs",
    "payments",
]


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.everyday", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--database-url", help="a PostgreSQL role that may create databases")
    parser.add_argument("--all-pages", action="store_true", help="a row for each page and list")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the inputs")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the homes, to profile")
    return parser.parse_args()


@contextmanager
def new_database(url):
    import psycopg

    name = f"countersign_bench_{os.getpid()}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def measure(scale, options):
    import django

    with ExitStack() as stack:
        folder = Path(options.keep or stack.enter_context(TemporaryDirectory()), f"times{scale}")
        folder.mkdir(parents=True)
        url = options.database_url and stack.enter_context(new_database(options.database_url))
        forget_real_settings()
        os.environ.update(
            DJANGO_SETTINGS_MODULE="config.settings",
            COUNTERSIGN_HOME=str(folder / "home"),
            COUNTERSIGN_ALLOWED_NETWORKS="127.0.0.1",
            DATABASE_URL=url or "",
            REDIS_URL="",
        )
        django.setup()
        from tests.bench.everyday.site import running_site

        random.seed(options.seed)
        site = stack.enter_context(running_site(folder, scale))
        for section in options.sections:
            print(f"{scale} times the usual: {section}", file=sys.stderr, flush=True)
            import_module(f"tests.bench.everyday.sections.{section}").measure(site)
        return site.description, site.clock.timings


def main():
    options, context = parse_options(), multiprocessing.get_context("spawn")
    # By name, which the new process can import: it does not run a package's __main__.
    job = import_module("tests.bench.everyday.__main__").measure
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        (description, usual), (_, large) = (pool.submit(job, n, options).result() for n in (1, 10))
    database = "PostgreSQL" if options.database_url else "SQLite"
    kind = "CPU time" if options.cpu else "Waiting time"
    print(f"{kind} on {database}, seed {options.seed}. {description}\n")
    print(markdown(usual, large, cpu=options.cpu, folded=not options.all_pages))


if __name__ == "__main__":
    main()
