"""From an uploaded revision to passages that can be found.

Everything slow happens outside a transaction, on an edition that no search sees yet. One short
transaction then puts it in the place of the old one.
"""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.knowledge.column_changes import column_changes
from agents.knowledge.passages import passages_of
from agents.knowledge.reading import Section, Unreadable, read_document
from agents.knowledge.spreadsheets import is_spreadsheet, present_and_coming, with_revision
from agents.knowledge.tables import prepare_tables
from agents.knowledge.words import indexed_words
from agents.models import Edition, KnowledgeBase, Passage, Revision, RevisionTable, VectorBatch
from agents.models.documents import ROWS_PER_WRITE
from config.core.blobs import read_blob, store_blob
from config.core.jobs import JobFailed, NotYet
from config.core.versioned import lock_rows

MAX_PASSAGES = 100_000
TEXTS_PER_EMBEDDING = 64
EMBEDDING_SECONDS = 60
SLICE_SECONDS = 60
"""Embedding can take hours, so after this long it gives its claim back and is continued."""
MARGIN_SECONDS = 30


class _ClaimLost(Exception):
    """The revision was deleted or queued again, or another worker has it."""


def index_revision(revision: Revision) -> None:
    if revision.attempts > len(revision.RETRY_WAITS_SECONDS) + 1:
        raise JobFailed(_("Indexing was interrupted too often."), final=True)
    with suppress(_ClaimLost):
        base = KnowledgeBase.objects.filter(documents=revision.document_id).first()
        if base and (edition := _written_edition(base, revision)):
            if base.embedder:
                _embed(base, revision, edition)
            _go_live(revision, edition)


def finish_indexing(revisions: QuerySet[Revision]) -> None:
    """Here and now, for a command. Each gets one attempt."""
    waiting = revisions.filter(state__in=[Revision.State.PENDING, Revision.State.RUNNING])
    while ids := list(waiting.order_by("pk").values_list("pk", flat=True)):
        for pk in ids:
            Revision.claim_and_perform(pk)
        if waiting.exists():  # A server's worker has it, or it is between two slices.
            time.sleep(0.2)


@contextmanager
def _writing(revision: Revision, percent: int) -> Iterator[None]:
    """A transaction in which the revision is still this worker's."""
    assert revision.due_at
    if (revision.due_at - timezone.now()).total_seconds() < MARGIN_SECONDS:
        message = _("It was not read within %d minutes. Split it into smaller files.")
        raise JobFailed(message % (revision.TIME_LIMIT_SECONDS // 60), final=True)
    with transaction.atomic():
        # The base first, as everywhere: two revisions of a document may end at the same moment.
        lock_rows(KnowledgeBase.objects.filter(documents=revision.document_id))
        if not Revision.objects.filter(pk=revision.pk, due_at=revision.due_at).update(
            percent=percent
        ):
            raise _ClaimLost
        yield


def _written_edition(base: KnowledgeBase, revision: Revision) -> Edition | None:
    """One with all of its passages. None while changed columns wait for a person."""
    unfinished = revision.editions.filter(is_live=False)
    if edition := unfinished.filter(embedder=base.embedder).exclude(passage_count=None).first():
        return edition
    name, data = revision.document.name, read_blob(revision.blob_id)
    try:
        if is_spreadsheet(name) and not revision.is_indexed:
            _store_tables(revision, data)
        if revision.is_held:
            return None
        sections = read_document(data, name).sections
    except Unreadable as refusal:
        raise JobFailed(refusal.message, final=True) from None
    passages = list(passages_of(sections, are_sheets=is_spreadsheet(name)))
    if not passages:
        raise JobFailed(_("It holds no text."), final=True)
    if len(passages) > MAX_PASSAGES:
        message = _("It gives more than %d passages. Split it into smaller files.")
        raise JobFailed(message % MAX_PASSAGES, final=True)
    with _writing(revision, 0):
        _retire(unfinished)
        edition = revision.editions.create(base=base, embedder=base.embedder, due_at=None)
    _write_passages(base, revision, edition, passages)
    return edition


def _store_tables(revision: Revision, data: bytes) -> None:
    tables = [with_revision(t, revision) for t in prepare_tables(data, revision.document.name)]
    earlier = revision.document.revisions.filter(is_indexed=True)
    if compared := max(earlier, key=lambda each: each.precedence, default=None):
        revision.column_changes = list(column_changes(list(compared.tables.all()), tables))
    digests = [store_blob(table.content) for table in tables]
    with _writing(revision, 0):
        revision.save(update_fields=["column_changes"])
        revision.tables.all().delete()
        RevisionTable.objects.bulk_create(
            RevisionTable(
                revision=revision,
                name=table.name,
                columns=[asdict(column) for column in table.columns],
                row_count=table.row_count,
                notes=table.notes,
                blob_id=digest,
            )
            for table, digest in zip(tables, digests, strict=True)
        )


def _write_passages(
    base: KnowledgeBase, revision: Revision, edition: Edition, passages: list[Section]
) -> None:
    share = 10 if base.embedder else 100
    for start in range(0, len(passages), ROWS_PER_WRITE):
        rows = [
            Passage(
                edition=edition,
                position=position,
                place=passage.place,
                text=passage.text,
                words=indexed_words(base.pk, f"{revision.document.name}\n{passage.text}"),
            )
            for position, passage in enumerate(passages[start : start + ROWS_PER_WRITE], start)
        ]
        with _writing(revision, share * start // len(passages)):
            Passage.objects.bulk_create(rows)
    edition.passage_count = len(passages)
    Edition.objects.filter(pk=edition.pk).update(passage_count=edition.passage_count)


def _embed(base: KnowledgeBase, revision: Revision, edition: Edition) -> None:
    import numpy as np

    from agents.knowledge.embedding import EmbeddingFailed, embed

    began, total = time.monotonic(), edition.passage_count or 0
    done = edition.vectors.aggregate(done=Max("next_position"))["done"] or 0
    for start in range(done, total, TEXTS_PER_EMBEDDING):
        if start > done and time.monotonic() - began > SLICE_SECONDS:
            raise NotYet
        end = min(start + TEXTS_PER_EMBEDDING, total)
        texts = dict(
            edition.passages.filter(position__range=(start, end - 1)).values_list("pk", "text")
        )
        try:
            vectors = embed(base, list(texts.values()), timeout_seconds=EMBEDDING_SECONDS)
        except EmbeddingFailed as failure:
            raise JobFailed(str(failure)) from None
        with _writing(revision, 10 + 90 * end // total):
            VectorBatch.objects.create(
                edition=edition,
                next_position=end,
                passage_ids=np.array(list(texts), "<i8").tobytes(),
                vectors=vectors.tobytes(),
            )


def _go_live(revision: Revision, edition: Edition) -> None:
    with _writing(revision, 100):
        base = KnowledgeBase.objects.get(documents=revision.document_id)
        if base.embedder != edition.embedder:
            raise NotYet  # Someone chose another model meanwhile.
        revisions = Revision.objects.filter(document=revision.document_id)
        revisions.filter(pk=revision.pk).update(is_indexed=True)
        searched = present_and_coming(list(revisions.filter(is_indexed=True)))
        others = [each for each in searched if each != revision]
        live = Edition.objects.filter(revision__in=revisions, is_live=True)
        _retire(live.exclude(revision__in=others))
        its_own = Edition.objects.filter(pk=edition.pk)
        if revision in searched:
            its_own.update(is_live=True)
        else:
            _retire(its_own)
        renew_content_stamp(base.pk)
        if not is_spreadsheet(revision.document.name):
            revisions.filter(number__lt=searched[0].number).delete()


def _retire(editions: QuerySet[Edition]) -> None:
    editions.update(revision=None, is_live=False, due_at=timezone.now())


def renew_content_stamp(base_id: int) -> None:
    KnowledgeBase.objects.filter(pk=base_id).update(content_stamp=uuid.uuid4())
