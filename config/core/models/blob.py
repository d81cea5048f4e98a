from django.db import models
from django.utils import timezone


class Blob(models.Model):
    """A file's content, kept once under its SHA-256. Refer to it with `on_delete=PROTECT`."""

    digest = models.CharField(max_length=64, primary_key=True)
    size = models.BigIntegerField()
    stored_at = models.DateTimeField(default=timezone.now, db_index=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.digest
