"""Times backup, restore and the move to PostgreSQL on a large home.

uv run python -m tests.bench.extremes.backups postgresql://USER@HOST/EMPTY_DATABASE [CONVERSATIONS]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MANAGE = Path(__file__).resolve().parents[3] / "manage.py"
FILES, FILE_BYTES, MESSAGES = 30, 10_000_000, 10


def fill(conversations):
    import django

    django.setup()
    from django.db import connection, transaction
    from django.utils import timezone

    from config.core import audit
    from config.core.blobs import store_blob
    from config.core.setup import bring_up_to_date
    from sessions.models import Block, Run, Session
    from tests.support import builders

    bring_up_to_date()
    agent = builders.draft_agent(builders.add_model("https://model.invalid/v1"))
    user, now = builders.person("requester"), timezone.now()
    with transaction.atomic():
        sessions = Session.objects.bulk_create(
            Session(user=user, agent=agent, key=str(n)) for n in range(conversations)
        )
        Run.objects.bulk_create(
            Run(session=each, user=user, status="completed", deadline_at=now) for each in sessions
        )
        for number in range(MESSAGES):
            connection.cursor().execute(
                f"INSERT INTO {Block._meta.db_table} "
                "(session_id, run_id, kind, message_id, text, created_at) SELECT session_id, id, "
                f"'user', '{number}', hex(randomblob(400)), started_at FROM {Run._meta.db_table}"
            )
        audit.record_all([audit.Entry("bench", user, "bench", {})] * conversations)
    for _ in range(FILES):
        store_blob(os.urandom(FILE_BYTES))


def timed(home, *args):
    started = time.monotonic()
    command = subprocess.Popen(
        [sys.executable, MANAGE, *args], env=os.environ | {"COUNTERSIGN_HOME": str(home)}
    )
    _pid, status, usage = os.wait4(command.pid, 0)
    assert status == 0
    cpu, took = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    print(f"{args[0]}: {took:.0f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss // 1024} MB", flush=True)


def main(url, conversations="10000"):
    with tempfile.TemporaryDirectory() as name:
        home, file = Path(name, "home"), Path(name, "backup.zip")
        os.environ.update(COUNTERSIGN_HOME=str(home), DATABASE_URL="", REDIS_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
        # In a process of its own, or its memory would count as each command's.
        filling = f"from tests.bench.extremes.backups import fill; fill({int(conversations)})"
        subprocess.run([sys.executable, "-c", filling], check=True)
        print(f"Database: {(home / 'countersign.sqlite3').stat().st_size / 1e6:.0f} MB", flush=True)
        timed(home, "backup", file)
        timed(Path(name, "restored"), "restore", file)
        timed(home, "move_to_postgres", url)


if __name__ == "__main__":
    main(*sys.argv[1:])
