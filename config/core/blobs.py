"""Files live in the database, so that every process has them and one backup holds them."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet
from django.utils import timezone

from config.core.models import Blob

UNUSED_FOR = timedelta(hours=1)
"""Time for whoever stored a blob to refer to it."""


def store_blob(data: bytes) -> str:
    """Returns its digest."""
    digest = hashlib.sha256(data).hexdigest()
    if not Blob.objects.filter(pk=digest).update(stored_at=timezone.now()):
        Blob.objects.bulk_create([Blob(digest, len(data), data=data)], ignore_conflicts=True)
    return digest


def read_blob(digest: str) -> bytes:
    return bytes(Blob.objects.values_list("data", flat=True).get(pk=digest))


def remove_unused_blobs() -> None:
    _remove_if_unused(Blob.objects.filter(stored_at__lt=timezone.now() - UNUSED_FOR))


def remove_blobs_now(digests: Iterable[str], *, stored_before: datetime) -> None:
    """Without waiting for the sweep. Content that something else refers to stays."""
    for digest in digests:
        _remove_if_unused(Blob.objects.filter(pk=digest, stored_at__lt=stored_before))


def _remove_if_unused(unused: QuerySet[Blob]) -> None:
    for link in Blob._meta.get_fields(include_hidden=True):
        if isinstance(link, ManyToOneRel):
            users = link.field.model._base_manager.filter(**{link.field.name: OuterRef("pk")})
            unused = unused.exclude(Exists(users))
    for digest in unused.values_list("pk", flat=True):
        with transaction.atomic():
            # Locked and checked again: someone may be storing the same content this moment.
            if blob := unused.select_for_update().defer("data").filter(pk=digest).first():
                blob.delete()
