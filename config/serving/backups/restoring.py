"""A backup is unpacked, migrated and halted in a folder apart. Only then does it enter the home."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from config.accounts.caller import Caller
from config.core import presence
from config.core.home import DATABASE_FILE, KEYS_FILE, put_in_place, read_keys, write_privately
from config.core.setup import bring_up_to_date
from config.serving.backups.archive import unpack_backup
from config.serving.backups.embedded import (
    ASIDE_PREFIX,
    STAGING_FOLDER,
    data_of,
    refuse_newer_database,
    state_of_chain,
)
from sessions.models import ToolCall
from sessions.restored import halt_unfinished_work

LATER_WRITES_FILE = "writes-since-backup.jsonl"


def restore_backup(path: Path, *, replace: bool, actor: Caller) -> list[str]:
    """Gives the lines to print."""
    home = settings.HOME
    staging = home / STAGING_FOLDER
    with presence.alone_in_home():
        has_data = any(entry.name != KEYS_FILE for entry in data_of(home))
        if has_data and not replace and not (home / presence.RESTORING_FILE).exists():
            raise CommandError(f"{home} holds data. With --replace, that is kept aside.")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(mode=0o700)
        try:
            made_at = unpack_backup(path, staging).made_at
            _require_keys_of(staging)
            with _as_home(staging):
                refuse_newer_database()
                bring_up_to_date()
                chain = state_of_chain()
                halted = halt_unfinished_work(made_at, actor=actor, restored_from=path.name)
            aside = _swap(home, staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    lines = [f"Restored the backup of {made_at:%Y-%m-%d %H:%M:%S %Z} into {home}.", chain]
    if has_data:
        lines += [f"The earlier data is in {aside}.", *_list_later_writes(aside, made_at)]
    return [*lines, str(halted)]


def _require_keys_of(backup: Path) -> None:
    given = set(settings.ENCRYPTION_KEYS)
    if given and not given.issuperset(read_keys(backup).encryption_keys):
        raise CommandError(
            "COUNTERSIGN_ENCRYPTION_KEYS lacks a key of this backup. Unset it to use the backup's."
        )


@contextmanager
def _as_home(folder: Path) -> Iterator[None]:
    home, database = settings.HOME, connection.settings_dict["NAME"]
    connection.close()
    settings.HOME, connection.settings_dict["NAME"] = folder, folder / DATABASE_FILE
    try:
        yield
    finally:
        connection.close()
        settings.HOME, connection.settings_dict["NAME"] = home, database


def _swap(home: Path, staging: Path) -> Path:
    """File by file, as the home may be a mount point. While the note is there, nothing starts."""
    note = home / presence.RESTORING_FILE
    if not note.exists():
        write_privately(note, f"{ASIDE_PREFIX}{timezone.now():%Y%m%dT%H%M%S.%fZ}")
    aside = home / note.read_text(encoding="utf-8")
    aside.mkdir(mode=0o700, exist_ok=True)
    for old in data_of(home):
        kept = aside / old.name
        if not kept.exists():
            old.replace(kept)
        elif old.is_dir():  # An interrupted restore put it here.
            shutil.rmtree(old)
        else:
            old.unlink()
    presence.retire(
        aside,
        "A restore replaced this data. Serving it too could send its approved calls twice. "
        f"To go back to it, run `backup` on this home, and restore that into {home}.",
    )
    for new in data_of(staging):
        (put_in_place if new.is_file() else Path.replace)(new, home / new.name)
    note.unlink()
    return aside


def _list_later_writes(aside: Path, since: datetime) -> list[str]:
    """The replaced database, if it can still be read, knows what the restored one does not."""
    if not (aside / DATABASE_FILE).exists():
        return []
    query = (
        f"SELECT id, sent_at, tool, state, arguments FROM {ToolCall._meta.db_table} "
        "WHERE is_write AND NOT rehearsal AND state != 'failed' AND sent_at >= ? ORDER BY sent_at"
    )
    try:
        with closing(sqlite3.connect(aside / DATABASE_FILE)) as database:
            database.row_factory = sqlite3.Row
            moment = f"{since.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"
            writes = [json.dumps(dict(row)) + "\n" for row in database.execute(query, [moment])]
    except sqlite3.DatabaseError as error:
        return [f"It cannot tell which writes were sent after the backup: {error}."]
    write_privately(aside / LATER_WRITES_FILE, "".join(writes))
    found = f"{len(writes)}, in {LATER_WRITES_FILE} there"
    return [f"Writes that happened, or may have, after the backup: {found}."]
