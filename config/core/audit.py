"""The audit log: each entry's hash covers the one before it.

Hashes are keyed, and the key is encrypted, so access to the database alone is not enough to
rewrite the chain. Names and details enter it only as a salted hash, so an erasure can rewrite them
and leave every hash as it was. It seals what it leaves with the same key.
"""

import hashlib
import hmac
import secrets
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC
from typing import Any, NamedTuple

from django.db import models, transaction
from django.db.models.functions import Cast
from django.utils import timezone
from django.utils.translation import gettext as _

from config.core import exact_json
from config.core.models import AuditEntry, AuditHead
from config.core.prepared import Insert

SYSTEM = "(system)"
"""The actor of what happens by itself. No username can hold brackets."""
ERASURE = "person.erasure_begun"
ENTRIES_PER_ERASING = 500

Rewrite = Callable[[AuditEntry], tuple[str, Any]]
"""Gives the actor and the payload that an entry is to have."""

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
            salt=secrets.token_hex(16),
        )
        entry.payload_hash = _payload_hash(entry, exact_json.dumps(payload))
        entry.hash = last_hash = _entry_hash(head.key, last_hash, entry)
        _insert(entry)
    # A head that was tampered with stays unsealed: new entries must not cover the traces.
    sound = head.seal == _seal(head.key, head.length, head.last_hash)
    seal = _seal(head.key, length, last_hash) if sound else ""
    AuditHead.objects.update(length=length, last_hash=last_hash, seal=seal)


@transaction.atomic
def begin_erasure(subject: models.Model, *, actor: str) -> int:
    """Put an erasure on record. Its number is what `erase` needs."""
    record(ERASURE, subject, actor=actor)
    return lock_chain().length


def entries_of(subject: models.Model, *actions: str) -> models.QuerySet[AuditEntry]:
    """Oldest first."""
    about = {"subject_type": subject._meta.label_lower, "subject_id": str(subject.pk)}
    return AuditEntry.objects.filter(action__in=actions, **about).order_by("number")


def with_payload_text() -> models.QuerySet[Any]:
    """Entries with `payload_text`: the payload as it is stored."""
    return AuditEntry.objects.annotate(payload_text=Cast("payload", models.TextField()))


def erase(entries: models.QuerySet[AuditEntry], rewrite: Rewrite, *, erasure: int) -> None:
    """Rewrite the actors and payloads of entries. It does not hold up new ones."""
    key = AuditHead.objects.get().key
    numbers = list(entries.order_by("number").values_list("number", flat=True))
    for start in range(0, len(numbers), ENTRIES_PER_ERASING):
        some = with_payload_text().filter(pk__in=numbers[start : start + ENTRIES_PER_ERASING])
        with transaction.atomic():
            for entry in some.select_for_update().order_by("number"):
                _erase_entry(key, entry, rewrite, erasure)


def _erase_entry(key: str, entry: Any, rewrite: Rewrite, erasure: int) -> None:
    actor, payload = rewrite(entry)
    if (actor, payload) == (entry.actor, entry.payload):
        return
    # An entry that was tampered with stays unsealed: an erasure must not cover the traces.
    sound = _has_its_content(key, entry)
    entry.actor, entry.erased_by = actor, erasure
    text = None if payload is None else exact_json.dumps(payload)
    seal = _erasure_seal(key, entry, text) if sound else ""
    AuditEntry.objects.filter(pk=entry.pk).update(
        actor=actor, payload=payload, salt="", erased_by=erasure, erasure_seal=seal
    )


def verify_chain() -> AuditHead:
    """Raise BrokenChain, naming the first altered or missing entry. Return the checked head."""
    head = AuditHead.objects.first()
    if head is None:
        raise BrokenChain(_("The head of the chain is missing."))
    entries = with_payload_text().filter(number__lte=head.length).defer("payload")
    expected, last_hash = 1, ""
    for entry in entries.order_by("number").iterator():
        if entry.number > expected:
            raise BrokenChain(_("Entry %d is missing.") % expected)
        last_hash = _entry_hash(head.key, last_hash, entry)
        if last_hash != entry.hash or not _has_its_content(head.key, entry):
            raise BrokenChain(_("Entry %d was altered.") % entry.number)
        expected += 1
    if expected <= head.length:
        raise BrokenChain(_("Entry %d is missing.") % expected)
    if head.last_hash != last_hash or head.seal != _seal(head.key, head.length, last_hash):
        raise BrokenChain(
            _("The head of the chain was altered: entry %d may be missing.") % expected
        )
    _refuse_entries_past_the_head()
    _refuse_erasures_off_the_record()
    return head


@transaction.atomic
def _refuse_entries_past_the_head() -> None:
    stray = AuditEntry.objects.filter(number__gt=lock_chain().length).order_by("number").first()
    if stray:
        raise BrokenChain(_("Entry %d was added outside the chain.") % stray.number)


def _refuse_erasures_off_the_record() -> None:
    recorded = AuditEntry.objects.filter(action=ERASURE).values("number")
    erased = AuditEntry.objects.filter(erased_by__isnull=False)
    if entry := erased.exclude(erased_by__in=recorded).order_by("number").first():
        raise BrokenChain(
            _("Entry %(erasure)d, which erased entry %(erased)d, is missing.")
            % {"erasure": entry.erased_by, "erased": entry.number}
        )


def _has_its_content(key: str, entry: Any) -> bool:
    """As it was written, or as an erasure left it."""
    if entry.erased_by is None:
        is_as_written = entry.payload_hash == _payload_hash(entry, entry.payload_text)
        return is_as_written and not entry.erasure_seal
    return entry.erasure_seal == _erasure_seal(key, entry, entry.payload_text) and not entry.salt


def _payload_hash(entry: AuditEntry, payload_text: str | None) -> str:
    return hashlib.sha256(exact_json.encode([entry.salt, entry.actor, payload_text])).hexdigest()


def _erasure_seal(key: str, entry: AuditEntry, payload_text: str | None) -> str:
    return _keyed_hash(key, "erased", entry.hash, entry.erased_by, entry.actor, payload_text)


def _entry_hash(key: str, previous_hash: str, entry: AuditEntry) -> str:
    at = entry.at.astimezone(UTC).isoformat(timespec="microseconds")
    subject = (entry.subject_type, entry.subject_id)
    return _keyed_hash(
        key, previous_hash, entry.number, at, entry.action, subject, entry.payload_hash
    )


def _seal(key: str, length: int, last_hash: str) -> str:
    return _keyed_hash(key, "head", length, last_hash)


def _keyed_hash(key: str, *parts: object) -> str:
    return hmac.new(key.encode(), exact_json.encode(parts), hashlib.sha256).hexdigest()
