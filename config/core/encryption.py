"""The keys that encrypt secrets. Those of keys.json can change while a process runs."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings

from config.core.home import KEYS_FILE, read_keys

_last_read: dict[Path, tuple[object, list[str]]] = {}


def encryption_keys() -> list[str]:
    """The first encrypts; all of them decrypt."""
    if settings.ENCRYPTION_KEYS:
        return settings.ENCRYPTION_KEYS
    home = settings.HOME
    if home not in _last_read:
        _follow(home)
    # A running server outlives a file that was removed or is being edited.
    with suppress(OSError, ValueError, TypeError):
        _follow(home)
    return _last_read[home][1]


def _follow(home: Path) -> None:
    status = (home / KEYS_FILE).stat()
    edition = status.st_ino, status.st_mtime_ns, status.st_size
    if home not in _last_read or _last_read[home][0] != edition:
        _last_read[home] = edition, read_keys(home).encryption_keys


@lru_cache(maxsize=8)
def cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys])
