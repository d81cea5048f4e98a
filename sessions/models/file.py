import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from config.core.fields import ExactJSONField
from config.core.models import Blob
from sessions.models.call import ToolCall
from sessions.models.run import Session

MAX_NAME_LENGTH = 200


class UserFile(models.Model):
    """A file or image of one person's. A message's block holds only a note of it."""

    class Kind(models.TextChoices):
        DOCUMENT = "document"
        SPREADSHEET = "spreadsheet"
        IMAGE = "image"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="files")
    sessions = models.ManyToManyField(Session, related_name="files")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    kind = models.CharField(max_length=12, choices=Kind)
    size = models.BigIntegerField()
    content = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    for_model = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    """Its text, or the image at a size that providers take. A spreadsheet's is made on demand."""
    for_model_size = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.name


class FileTable(models.Model):
    file = models.ForeignKey(UserFile, models.CASCADE, related_name="tables")
    name = models.CharField(max_length=100)
    content = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    details = ExactJSONField()
    """`sheet`, `row_count`, `columns`, `notes` and, of a file's first few, `sample`."""

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class QueryRows(models.Model):
    """All rows of a query's result, as they were then. The call keeps only the first few."""

    call = models.OneToOneField(ToolCall, models.CASCADE, primary_key=True, related_name="+")
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"rows of {self.pk}"
