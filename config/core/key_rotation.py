"""Replacing the key that encrypts secrets. At every moment, the keys in use open every value."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.db import connection, models, transaction
from django.db.models.functions import Cast

from config.core import audit, presence
from config.core.encryption import cipher, encryption_keys
from config.core.errors import Conflict
from config.core.fields import SecretField
from config.core.home import fingerprint, keys_lock, new_encryption_key, read_keys, save_keys
from config.core.models import Installation

BATCH_SIZE = 100
SETTLE_SECONDS = 30
"""Longer than a write waits for the database between encrypting a value and storing it."""
_APPLICATION = "countersign key "


def rotate_keys_of_home(*, actor: str, say: Callable[[str], None]) -> None:
    """Running processes follow keys.json, so none needs a restart."""
    with keys_lock(settings.HOME):
        require_readable_secrets()
        keys, new = read_keys(settings.HOME), new_encryption_key()
        old = keys.encryption_keys
        _record("added", actor, key=fingerprint(new))
        save_keys(settings.HOME, replace(keys, encryption_keys=[new, *old]))
        count = reencrypt()
        if connection.vendor != "sqlite" or presence.keys_of_other_processes():
            say(f"Waiting {SETTLE_SECONDS} seconds for writes that began under the old key.")
            wait_for_earlier_writes()
        count += reencrypt()
        save_keys(settings.HOME, replace(keys, encryption_keys=[new]))
        retired = list(map(fingerprint, old))
        _record("rotated", actor, key=fingerprint(new), values=count, retired=retired)
    say(f"Encrypted {count} values with the new key {fingerprint(new)}, and retired the old.")


def rotate_keys_of_environment(*, actor: str, say: Callable[[str], None]) -> None:
    """Only the operator can change these. This does what lies between adding and removing one."""
    first, *old = map(fingerprint, encryption_keys())
    if not old:
        raise Conflict(
            "COUNTERSIGN_ENCRYPTION_KEYS holds one key. Make another with --new-key. Add it last "
            "and restart every process, then put it first and restart them again. Then run this."
        )
    if behind := set(_keys_of_other_processes()) - {first}:
        raise Conflict(
            f"A running process encrypts with the key {min(behind)}, and not with {first}. "
            "Restart it with the same COUNTERSIGN_ENCRYPTION_KEYS. Nothing was changed."
        )
    require_readable_secrets()
    count = reencrypt()
    _record("rotated", actor, key=first, values=count, retired=old)
    say(f"Encrypted {count} values with the key {first}. No value needs another key now.")
    say("Leave only the first in COUNTERSIGN_ENCRYPTION_KEYS.")


def require_readable_secrets() -> None:
    keys = encryption_keys()
    for field in secret_fields():
        for batch in _batches(field):
            for pk, stored in batch:
                if not _opens(stored, *keys):
                    raise Conflict(f"No key opens {field} of row {pk}. Add the key that it needs.")


def reencrypt() -> int:
    """Ends with a pass that finds no value under an older key. Gives how many it changed."""
    keys, total = encryption_keys(), 0
    while counts := [count for field in secret_fields() for count in _reencrypt(field, keys)]:
        total += sum(counts)
    return total


def secret_fields() -> list[SecretField]:
    return [
        field
        for model in apps.get_models()
        for field in model._meta.local_concrete_fields
        if isinstance(field, SecretField)
    ]


def _reencrypt(field: SecretField, keys: list[str]) -> Iterator[int]:
    for batch in _batches(field):
        if stale := [(pk, stored) for pk, stored in batch if not _opens(stored, keys[0])]:
            with transaction.atomic():
                changed = sum(_replace(field, pk, stored, keys) for pk, stored in stale)
            yield changed


def _replace(field: SecretField, pk: object, stored: str, keys: list[str]) -> int:
    """Only if it is still the same: someone may have saved a new secret meanwhile."""
    fresh = models.Value(cipher(*keys).rotate(stored).decode(), models.TextField())
    return _rows(field).filter(pk=pk, as_stored=stored).update(**{field.name: fresh})


def _rows(field: SecretField) -> Any:
    return field.model._base_manager.annotate(as_stored=Cast(field.name, models.TextField()))


def _batches(field: SecretField) -> Iterator[list[tuple[Any, str]]]:
    rows = _rows(field).filter(as_stored__gt="").order_by("pk").values_list("pk", "as_stored")
    batch = list(rows[:BATCH_SIZE])
    while batch:
        yield batch
        batch = list(rows.filter(pk__gt=batch[-1][0])[:BATCH_SIZE])


def _opens(stored: str, *keys: str) -> bool:
    try:
        cipher(*keys).decrypt(stored)
    except InvalidToken:
        return False
    return True


def wait_for_earlier_writes() -> None:
    time.sleep(SETTLE_SECONDS)
    if connection.vendor == "sqlite":
        with transaction.atomic():  # It begins once the one writer has committed.
            return
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now = cursor.fetchone()[0]
    while _other_connections("backend_type = 'client backend' AND xact_start < %s", now):
        time.sleep(1)


def _keys_of_other_processes() -> list[str]:
    if connection.vendor == "sqlite":
        return presence.keys_of_other_processes()
    names = _other_connections("application_name LIKE %s", f"{_APPLICATION}%")
    return [name.removeprefix(_APPLICATION) for name in names]


def _other_connections(condition: str, value: Any) -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT application_name FROM pg_stat_activity WHERE datname = current_database() "
            f"AND pid <> pg_backend_pid() AND {condition}",
            [value],
        )
        return [name for (name,) in cursor.fetchall()]


def _record(action: str, actor: str, **details: object) -> None:
    audit.record(
        f"encryption_key.{action}", Installation.objects.get(), actor=actor, details=details
    )
