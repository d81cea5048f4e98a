"""The folder that holds an installation's keys and, when embedded, its data."""

import json
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from cryptography.fernet import Fernet
from filelock import FileLock


@dataclass(frozen=True)
class Keys:
    secret_key: str
    encryption_keys: list[str]
    """The first encrypts; all of them decrypt."""


def load_keys(home: Path) -> Keys:
    """Read the home's keys, creating the home and the keys on first use."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "keys.json"
    if not path.exists():
        with FileLock(home / "keys.lock"):
            if not path.exists():
                _write_new_keys(path)
    return Keys(**json.loads(path.read_text(encoding="utf-8")))


def _write_new_keys(path: Path) -> None:
    keys = Keys(secrets.token_urlsafe(50), [Fernet.generate_key().decode()])
    unfinished = path.with_suffix(".new")
    unfinished.touch(mode=0o600)
    with unfinished.open("w", encoding="utf-8") as file:
        json.dump(vars(keys), file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
