"""What a knowledge base holds: documents, their revisions, and what indexing made of them."""

from datetime import date
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.core.fields import ExactJSONField, OutsideTextField
from config.core.jobs import Job
from config.core.models import Blob

MAX_NAME_LENGTH = 200
ROWS_PER_WRITE = 200
"""SQLite has one writer at a time, and runs must get their turn."""


class Document(models.Model):
    base = models.ForeignKey("agents.KnowledgeBase", models.CASCADE, related_name="documents")
    name = models.CharField(_("name"), max_length=MAX_NAME_LENGTH)
    last_number = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["base", "name"], name="one_document_per_name")
        ]
        verbose_name = _("document")
        verbose_name_plural = _("documents")

    def __str__(self) -> str:
        return self.name


class Revisions(models.QuerySet["Revision"]):
    def queue(self) -> None:
        """A worker that is busy with one of them loses its claim."""
        self.update(state=Job.State.PENDING, attempts=0, error="", due_at=timezone.now())


class Revision(Job):
    """One upload of a document, and the job of indexing it."""

    TIME_LIMIT_SECONDS = 600

    document = models.ForeignKey(Document, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    valid_from = models.DateField(null=True)
    """Only of a spreadsheet. Null is from the beginning."""
    uploaded_by = models.CharField(max_length=200)
    percent = models.PositiveSmallIntegerField(default=0)
    column_changes = ExactJSONField(default=list)
    """In words, against the revision before. It is not used until someone accepts them."""
    columns_accepted = models.BooleanField(default=False)
    is_indexed = models.BooleanField(default=False)

    objects = Revisions.as_manager()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["document", "number"], name="one_revision_per_number")
        ]
        verbose_name = _("revision")
        verbose_name_plural = _("revisions")

    def __str__(self) -> str:
        return f"{self.document}, revision {self.number}"

    @property
    def is_held(self) -> bool:
        return bool(self.column_changes) and not self.columns_accepted

    @property
    def precedence(self) -> tuple[date, int]:
        return self.valid_from or date.min, self.number

    def perform(self) -> None:
        from agents.knowledge.indexing import index_revision

        index_revision(self)


class RevisionTable(models.Model):
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="tables")
    name = models.TextField()
    columns = ExactJSONField()
    row_count = models.PositiveIntegerField()
    notes = ExactJSONField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")

    class Meta:
        default_permissions = ()
        ordering = ["pk"]
        verbose_name = _("table")
        verbose_name_plural = _("tables")

    def __str__(self) -> str:
        return self.name


def retire(collector: Any, field: Any, rows: Any, using: str) -> None:
    """As `on_delete`: the edition is hidden at once, and its passages go in the background."""
    # By id: `rows` is lazy, and would be empty once its link is cut.
    editions = field.model.objects.filter(pk__in=list(rows.values_list("pk", flat=True)))
    for name, value in {field.name: None, "is_live": False, "due_at": timezone.now()}.items():
        collector.add_field_update(field.model._meta.get_field(name), value, editions)


class Edition(Job):
    """A revision's passages. They are written bit by bit, and found only once `is_live` is set.

    As a job it removes itself, so it is due only once it is retired.
    """

    base = models.ForeignKey("agents.KnowledgeBase", retire, null=True, related_name="editions")
    revision = models.ForeignKey(Revision, retire, null=True, related_name="editions")
    embedder = models.CharField(max_length=300, blank=True)
    passage_count = models.PositiveIntegerField(null=True)
    """Set once all of them are written."""
    is_live = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"edition {self.pk}"

    def perform(self) -> None:
        for model, at_a_time in ((Passage, ROWS_PER_WRITE), (VectorBatch, 10)):
            rows = model.objects.filter(edition=self)
            while some := list(rows.values_list("pk", flat=True)[:at_a_time]):
                rows.filter(pk__in=some).delete()
        Edition.objects.filter(pk=self.pk).delete()


class Passage(models.Model):
    """The database indexes `words` by itself: see agents/knowledge/full_text_schema.py."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="passages", db_index=False)
    position = models.PositiveIntegerField()
    place = OutsideTextField(blank=True)
    text = OutsideTextField()
    words = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["edition", "position"], name="one_passage_per_position")
        ]

    def __str__(self) -> str:
        return f"passage {self.pk}"


class VectorBatch(models.Model):
    """Many to a row, so that a process loads a whole base quickly."""

    edition = models.ForeignKey(Edition, models.CASCADE, related_name="vectors")
    next_position = models.PositiveIntegerField()
    passage_ids = models.BinaryField()
    """Little-endian int64."""
    vectors = models.BinaryField()
    """Little-endian float32, each vector of length 1."""

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"vectors {self.pk}"
