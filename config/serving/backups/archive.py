"""The backup file: a ZIP archive of the home, with a manifest of checksums."""

import hashlib
import json
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import IO

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone
from pydantic import AwareDatetime, BaseModel

from config.core.encryption import encryption_keys
from config.core.home import DATABASE_FILE, KEYS_FILE, Keys, keys_lock, put_in_place, save_keys
from config.core.presence import RETIRED_FILE
from config.serving.backups.embedded import data_of

FORMAT = "countersign-backup"
VERSION = 1
MANIFEST = "manifest.json"
HOME_PREFIX = "home/"
CHUNK_BYTES = 1024 * 1024
MAX_MANIFEST_BYTES = 64 * CHUNK_BYTES
_SQLITE_COMPANIONS = (".sqlite3-wal", ".sqlite3-shm", ".sqlite3-journal")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


class Manifest(BaseModel):
    format: str = FORMAT
    version: int = VERSION
    made_at: AwareDatetime
    """Just before the database was read."""
    files: dict[str, str] = {}
    """The SHA-256 of each, by its path in the home."""


def write_backup(path: Path) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    with tempfile.TemporaryDirectory(prefix=".unfinished-backup-", dir=path.parent) as name:
        work = Path(name)
        (unfinished := work / "backup").touch(mode=0o600)
        # Under the lock, no rotation retires a key that the copy needs.
        with keys_lock(settings.HOME):
            manifest = Manifest(made_at=timezone.now())
            save_keys(work, Keys(settings.SECRET_KEY, encryption_keys()))
            _snapshot(settings.HOME / DATABASE_FILE, work / DATABASE_FILE)
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for inner, file in _files(work):
                entry = archive.open(HOME_PREFIX + inner, "w", force_zip64=True)
                with file.open("rb") as source, entry:
                    manifest.files[inner] = _copy(source, entry)
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        put_in_place(unfinished, path)
    return manifest


def default_name(moment: datetime) -> str:
    return f"countersign-{moment:%Y%m%dT%H%M%SZ}.zip"


def _files(work: Path) -> Iterator[tuple[str, Path]]:
    for top in data_of(settings.HOME):
        for file in filter(Path.is_file, [top, *sorted(top.rglob("*"))]):
            inner = file.relative_to(settings.HOME).as_posix()
            if inner in (DATABASE_FILE, KEYS_FILE):
                yield inner, work / inner
            elif file.suffix == ".sqlite3":
                _snapshot(file, copy := work / "other")
                yield inner, copy
                copy.unlink()
            elif inner != RETIRED_FILE and not inner.endswith(_SQLITE_COMPANIONS):
                yield inner, file


def _snapshot(database: Path, copy: Path) -> None:
    """One read transaction. It holds up no writer, and leaves out the remains of deleted rows."""
    with closing(sqlite3.connect(database, timeout=20)) as source:
        source.execute("VACUUM INTO ?", [str(copy)])


def unpack_backup(path: Path, folder: Path) -> Manifest:
    """Or raise CommandError: the file is foreign, newer or damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _read_manifest(archive, path)
            for inner, checksum in manifest.files.items():
                file = folder / _within_home(inner)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(mode=0o600)
                with archive.open(HOME_PREFIX + inner) as entry, file.open("wb") as target:
                    if _copy(entry, target) != checksum:
                        raise ValueError(f"{inner} does not match its checksum")
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"{path} is damaged, or is not a backup: {cause}.") from None
    return manifest


def _read_manifest(archive: zipfile.ZipFile, path: Path) -> Manifest:
    found = None
    if MANIFEST in archive.namelist():
        with archive.open(MANIFEST) as file:
            found = json.loads(file.read(MAX_MANIFEST_BYTES))
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise CommandError(f"{path} is not a backup of Countersign.")
    if found.get("version") != VERSION:
        raise CommandError(f"A newer release made {path}. Upgrade first.")
    manifest = Manifest.model_validate(found)
    if not {DATABASE_FILE, KEYS_FILE} <= manifest.files.keys():
        raise ValueError("it lacks the database or the keys")
    return manifest


def _within_home(inner: str) -> str:
    path = PureWindowsPath(inner)  # It takes either kind of slash.
    if path.anchor or ".." in path.parts or not path.parts:
        raise ValueError(f"{inner!r} lies outside the home")
    return inner


def _copy(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(CHUNK_BYTES):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()
