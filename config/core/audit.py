"""The audit log: each entry's hash covers the one before it.

Hashes are keyed, and the key is encrypted, so access to the database alone is not enough to
rewrite the chain.
"""

import hashlib
import hmac
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC
from typing import NamedTuple

from django.db import models, transaction
from django.db.models.functions import Cast
from django.utils import timezone

from config.core import exact_json
from config.core.models import AuditEntry, AuditHead
from config.core.prepared import Insert

SYSTEM = "(system)"
"""The actor of what happens by itself. No username can hold brackets."""

_insert = Insert(AuditEntry)


class BrokenChain(Exception):
    pass


def start_chain() -> None:
    key = secrets.token_hex(32)
    AuditHead.objects.get_or_create(pk=1, defaults={"key": key, "seal": _seal(key, 0, "")})


def lock_chain() -> AuditHead:
    """Wait until no other transaction is auditing, and keep the others out until commit.

    Take row locks before this one, never after.
    """
    return AuditHead.objects.select_for_update().get()


class Entry(NamedTuple):
    action: str
    subject: models.Model
    actor: str
    details: Mapping[str, object]


def record(
    action: str, subject: models.Model, *, actor: str, details: Mapping[str, object] | None = None
) -> None:
    """Append an entry. It commits or rolls back with the change that it describes."""
    record_all([Entry(action, subject, actor, details or {})])


@transaction.atomic(savepoint=False)
def record_all(entries: Sequence[Entry]) -> None:
    head = lock_chain()
    length, last_hash = head.length, head.last_hash
    for action, subject, actor, details in entries:
        # Through JSON and back, so that the hash is of what a reader will find.
        payload = exact_json.loads(exact_json.encode({"subject": str(subject), **details}))
        entry = AuditEntry(
            number=(length := length + 1),
            at=timezone.now(),
            actor=actor,
            action=action,
            subject_type=subject._meta.label_lower,
            subject_id=str(subject.pk),
            payload=payload,
            payload_hash=hashlib.sha256(exact_json.encode(payload)).hexdigest(),
        )
        entry.hash = last_hash = _entry_hash(head.key, last_hash, entry)
        _insert(entry)
    # A head that was tampered with stays unsealed: new entries must not cover the traces.
    sound = head.seal == _seal(head.key, head.length, head.last_hash)
    seal = _seal(head.key, length, last_hash) if sound else ""
    AuditHead.objects.update(length=length, last_hash=last_hash, seal=seal)


def verify_chain() -> AuditHead:
    """Raise BrokenChain, naming the first altered or missing entry. Return the checked head."""
    head = AuditHead.objects.first()
    if head is None:
        raise BrokenChain("The head of the chain is missing.")
    entries = (
        AuditEntry.objects.filter(number__lte=head.length)
        .defer("payload")
        .annotate(payload_text=Cast("payload", models.TextField()))
        .order_by("number")
    )
    expected, last_hash = 1, ""
    for entry in entries.iterator():
        if entry.number > expected:
            raise BrokenChain(f"Entry {expected} is missing.")
        payload_hash = hashlib.sha256((entry.payload_text or "").encode()).hexdigest()
        last_hash = _entry_hash(head.key, last_hash, entry)
        if (payload_hash, last_hash) != (entry.payload_hash, entry.hash):
            raise BrokenChain(f"Entry {entry.number} was altered.")
        expected += 1
    if expected <= head.length:
        raise BrokenChain(f"Entry {expected} is missing.")
    if head.last_hash != last_hash or head.seal != _seal(head.key, head.length, last_hash):
        raise BrokenChain(f"The head of the chain was altered: entry {expected} may be missing.")
    _refuse_entries_past_the_head()
    return head


@transaction.atomic
def _refuse_entries_past_the_head() -> None:
    stray = AuditEntry.objects.filter(number__gt=lock_chain().length).order_by("number").first()
    if stray:
        raise BrokenChain(f"Entry {stray.number} was added outside the chain.")


def _entry_hash(key: str, previous_hash: str, entry: AuditEntry) -> str:
    at = entry.at.astimezone(UTC).isoformat(timespec="microseconds")
    subject = (entry.subject_type, entry.subject_id)
    return _keyed_hash(
        key, previous_hash, entry.number, at, entry.actor, entry.action, subject, entry.payload_hash
    )


def _seal(key: str, length: int, last_hash: str) -> str:
    return _keyed_hash(key, "head", length, last_hash)


def _keyed_hash(key: str, *parts: object) -> str:
    return hmac.new(key.encode(), exact_json.encode(parts), hashlib.sha256).hexdigest()
