"""Changing what a base holds. Each change takes effect without publishing."""

from datetime import date

from django.conf import settings
from django.db import transaction
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from agents.knowledge.indexing import renew_content_stamp
from agents.knowledge.spreadsheets import is_spreadsheet, present_and_coming
from agents.models import Document, KnowledgeBase, Revision
from agents.models.documents import MAX_NAME_LENGTH
from config.accounts.caller import Caller
from config.core import audit
from config.core.blobs import store_blob
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge


def require_editor(base: KnowledgeBase, actor: Caller) -> None:
    if not base.can_be_edited_by(actor):
        raise Forbidden(_("Only its owners can change the knowledge base “%s”.") % base)


def _lock(base: KnowledgeBase, actor: Caller) -> None:
    locked = KnowledgeBase.objects.select_for_update(no_key=True).filter(pk=base.pk).first()
    if locked is None:
        raise NotFound(_("There is no knowledge base “%s”.") % base)
    require_editor(locked, actor)


def check_upload(name: str, size: int) -> None:
    is_plain_path = all(part.strip() and part[0] != "." for part in name.split("/"))
    if len(name) > MAX_NAME_LENGTH or not (is_plain_path and name.isprintable()) or "\\" in name:
        message = _("Give the file a plain name of at most %d characters.")
        raise Invalid(message % MAX_NAME_LENGTH, field="name")
    if not size:
        raise Invalid(_("The file is empty."))
    if size > settings.MAX_UPLOAD_BYTES:
        raise TooLarge(too_large_message())


def too_large_message() -> str:
    return _("A file can have up to %s.") % filesizeformat(settings.MAX_UPLOAD_BYTES)


@transaction.atomic
def upload_document(
    base: KnowledgeBase,
    name: str,
    data: bytes,
    *,
    actor: Caller,
    valid_from: date | None = None,
    accept_columns: bool = False,
) -> Revision:
    """Add it, or replace the one of that name once this is indexed. A repeat changes nothing."""
    _lock(base, actor)
    check_upload(name, len(data))
    valid_from = valid_from if is_spreadsheet(name) else None
    document, _is_new = base.documents.get_or_create(name=name)
    if not valid_from and document.revisions.exclude(valid_from=None).exists():
        message = _("Its other revisions have a valid-from date, so this one needs one too.")
        raise Invalid(message, field="valid_from")
    digest = store_blob(data)
    last = document.revisions.filter(valid_from=valid_from).order_by("number").last()
    if last and last.blob_id == digest and not (last.error or (last.is_held and accept_columns)):
        return last
    document.revisions.filter(valid_from=valid_from, is_indexed=False).delete()
    document.last_number += 1
    document.save()
    revision = document.revisions.create(
        number=document.last_number,
        blob_id=digest,
        valid_from=valid_from,
        uploaded_by=actor.username,
        columns_accepted=accept_columns,
    )
    _record("uploaded", revision, actor, sha256=digest, valid_from=valid_from)
    return revision


@transaction.atomic
def retry_revision(revision: Revision, *, actor: Caller) -> None:
    _lock(revision.document.base, actor)
    Revision.objects.filter(pk=revision.pk).queue()
    _record("retried", revision, actor)


@transaction.atomic
def accept_columns(revision: Revision, *, actor: Caller) -> None:
    _lock(revision.document.base, actor)
    if not revision.is_held:
        raise Conflict(_("This revision has no changed columns that wait for you."))
    Revision.objects.filter(pk=revision.pk).update(columns_accepted=True)
    Revision.objects.filter(pk=revision.pk).queue()
    _record("columns_accepted", revision, actor, changes=revision.column_changes)


@transaction.atomic
def discard_revision(revision: Revision, *, actor: Caller) -> None:
    """If it was the one that search finds, the one before it takes its place."""
    document = revision.document
    _lock(document.base, actor)
    Revision.objects.filter(pk=revision.pk).delete()
    rest = list(Revision.objects.filter(document=document))
    for searched in present_and_coming([each for each in rest if each.is_indexed]):
        if not searched.editions.filter(is_live=True).exists():
            Revision.objects.filter(pk=searched.pk).queue()
    if not rest:
        Document.objects.filter(pk=document.pk).delete()
    renew_content_stamp(document.base_id)
    _record("discarded", revision, actor)


@transaction.atomic
def delete_document(document: Document, *, actor: Caller) -> None:
    _lock(document.base, actor)
    Document.objects.filter(pk=document.pk).delete()
    renew_content_stamp(document.base_id)
    details = {"document": document.name}
    audit.record("document.deleted", document.base, actor=actor.username, details=details)


def delete_document_of(revision: Revision, *, actor: Caller) -> None:
    delete_document(revision.document, actor=actor)


@transaction.atomic
def index_again(base: KnowledgeBase, *, actor: Caller) -> None:
    _lock(base, actor)
    Revision.objects.filter(document__base=base, editions__is_live=True).queue()
    audit.record("knowledgebase.indexed_again", base, actor=actor.username)


def _record(verb: str, revision: Revision, actor: Caller, **more: object) -> None:
    details = {"document": revision.document.name, "revision": revision.number, **more}
    audit.record(f"document.{verb}", revision.document.base, actor=actor.username, details=details)
