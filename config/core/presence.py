"""Which processes use an embedded home. Each holds a lock on a file, which ends when it does."""

import atexit
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from filelock import FileLock, Timeout

from config.core.encryption import encryption_keys
from config.core.home import DATABASE_FILE, fingerprint, write_privately

RUNNING_FOLDER = "running"
RETIRED_FILE = "retired.txt"
RESTORING_FILE = "restoring.txt"
WAIT_SECONDS = 5

_own: dict[Path, FileLock] = {}


def enter_home(*, even_if_retired: bool = False) -> None:
    """For the rest of this process's life."""
    home = settings.HOME
    with _door():
        refuse_half_a_restore()
        if (note := retirement_note()) and not even_if_retired:
            raise CommandError(note)
        if home not in _own:
            other_processes()  # Clears away those that crashed.
            name = f"{fingerprint(encryption_keys()[0])}-{uuid.uuid4().hex}.lock"
            _own[home] = FileLock(home / RUNNING_FOLDER / name, thread_local=False)
            _own[home].acquire()
            atexit.register(_remove, _own[home])


def refuse_half_a_restore() -> None:
    if (settings.HOME / RESTORING_FILE).exists():
        raise CommandError(f"A restore into {settings.HOME} was interrupted. Run it again.")


def retire(home: Path, why: str) -> None:
    """No command opens its database until a person removes the note."""
    write_privately(home / RETIRED_FILE, f"{why}\n")


def retirement_note() -> str:
    path = settings.HOME / RETIRED_FILE
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def keys_of_other_processes() -> list[str]:
    """For each, the fingerprint of the key that it began to encrypt with."""
    with _door():
        return [path.name.partition("-")[0] for path in other_processes()]


def other_processes() -> list[Path]:
    own = {Path(lock.lock_file) for lock in _own.values()}
    alive = []
    for path in set((settings.HOME / RUNNING_FOLDER).glob("*.lock")) - own:
        try:
            (lock := FileLock(path, blocking=False)).acquire()
        except Timeout:
            alive.append(path)
        else:
            _remove(lock)
    return alive


@contextmanager
def alone_in_home() -> Iterator[None]:
    """Refuses if another process is there, and lets none in meanwhile."""
    with _door():
        if other_processes() or _is_open_elsewhere(settings.HOME / DATABASE_FILE):
            raise CommandError(f"A server or a command is using {settings.HOME}. Stop it first.")
        yield


@contextmanager
def _door() -> Iterator[None]:
    try:
        held = FileLock(settings.HOME / "door.lock", timeout=WAIT_SECONDS).acquire()
    except Timeout:
        raise CommandError(f"A restore or a move is under way in {settings.HOME}.") from None
    with held:
        yield


def _is_open_elsewhere(database: Path) -> bool:
    """Such as in a Celery worker or a shell, which do not announce themselves."""
    if not database.exists():
        return False
    try:
        with closing(sqlite3.connect(database, timeout=0)) as probe:
            probe.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as error:  # A damaged one is a reason to restore.
        return error.sqlite_errorname.startswith("SQLITE_BUSY")
    return False


def _remove(lock: FileLock) -> None:
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
