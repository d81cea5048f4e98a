"""Keeping, finding and removing a person's files. Nobody else can reach them."""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core.blobs import store_blob
from config.core.errors import Conflict, Invalid, NotFound
from sessions.files.reading import NewFile, read_upload
from sessions.models import FileTable, UserFile

MAX_UNSENT = 100
UNSENT_KEPT_FOR = timedelta(hours=24)


def upload_file(given: Sequence[UploadedFile], *, actor: Caller) -> UserFile:
    """From a request's form field. Call it outside a transaction: reading can take seconds."""
    assert actor.id
    if len(given) != 1:
        raise Invalid(_("Send one file, in the multipart/form-data field “file”."), field="file")
    if own_files(actor).filter(sessions=None).count() >= MAX_UNSENT:
        message = _("You have %d files that were never sent. They are removed after a day.")
        raise Conflict(message % MAX_UNSENT)
    return store_file(read_upload(given[0].name or "", given[0].read()), actor.id)


@transaction.atomic
def store_file(new: NewFile, owner_id: int) -> UserFile:
    file = UserFile.objects.create(
        owner_id=owner_id,
        name=new.name,
        kind=new.kind,
        size=len(new.content),
        content_id=store_blob(new.content),
        for_model_id=None if new.for_model is None else store_blob(new.for_model),
        for_model_size=len(new.for_model or b""),
    )
    FileTable.objects.bulk_create(
        FileTable(file=file, name=table.name, content_id=store_blob(table.content), details=details)
        for table, details in new.tables
    )
    return file


def own_files(caller: Caller) -> QuerySet[UserFile]:
    files = UserFile.objects.filter(owner=caller.id)
    if reached := caller.within_token("sessions__agent"):
        return files.filter(pk__in=files.filter(reached | Q(sessions=None)).values("pk"))
    return files


def no_such_file(field: str | None = None) -> NotFound:
    return NotFound(_("You have no such file. Attach it again."), field=field)


def own_file(file_id: uuid.UUID, caller: Caller) -> UserFile:
    if file := own_files(caller).filter(pk=file_id).first():
        return file
    raise no_such_file()


def remove_file(file_id: uuid.UUID, *, actor: Caller) -> None:
    if not remove_if_unsent(own_file(file_id, actor).pk):
        raise Conflict(_("This file is part of a conversation, so it stays."))


def remove_unsent_files() -> None:
    """Also those whose conversations are gone."""
    old = UserFile.objects.filter(sessions=None, created_at__lt=timezone.now() - UNSENT_KEPT_FOR)
    for file_id in old.values_list("pk", flat=True):
        remove_if_unsent(file_id)


@transaction.atomic
def remove_if_unsent(file_id: uuid.UUID) -> bool:
    # Locked first: a message may be attaching it this moment.
    for file in UserFile.objects.select_for_update().filter(pk=file_id):
        if file.sessions.exists():
            return False
        file.delete()
    return True
