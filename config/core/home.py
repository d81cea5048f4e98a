"""The folder that holds an installation's keys and, when embedded, its data."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cryptography.fernet import Fernet
from filelock import FileLock

KEYS_FILE = "keys.json"
DATABASE_FILE = "countersign.sqlite3"


@dataclass(frozen=True)
class Keys:
    secret_key: str
    encryption_keys: list[str]
    """The first encrypts; all of them decrypt."""


def load_keys(home: Path) -> Keys:
    """Read the home's keys, creating the home and the keys on first use."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (home / KEYS_FILE).exists():
        with keys_lock(home):
            if not (home / KEYS_FILE).exists():
                save_keys(home, Keys(secrets.token_urlsafe(50), [new_encryption_key()]))
    return read_keys(home)


def read_keys(home: Path) -> Keys:
    return Keys(**json.loads((home / KEYS_FILE).read_text(encoding="utf-8")))


def save_keys(home: Path, keys: Keys) -> None:
    write_privately(home / KEYS_FILE, json.dumps(vars(keys), indent=2))


def keys_lock(home: Path) -> FileLock:
    return FileLock(home / "keys.lock")


def new_encryption_key() -> str:
    return Fernet.generate_key().decode()


def fingerprint(key: str) -> str:
    """Names a key without giving it away."""
    return hashlib.sha256(key.encode()).hexdigest()[:8]


def write_privately(path: Path, text: str) -> None:
    unfinished = path.with_suffix(".new")
    unfinished.touch(mode=0o600)
    unfinished.write_text(text, encoding="utf-8")
    put_in_place(unfinished, path)


def put_in_place(finished: Path, path: Path) -> None:
    """After a power cut, `path` is the whole new file or what it was before."""
    with finished.open("r+b") as file:
        os.fsync(file.fileno())
    finished.replace(path)
    with suppress(OSError):  # Windows cannot open a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
