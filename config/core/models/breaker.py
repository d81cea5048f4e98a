from django.db import models

from config.core.fields import OutsideTextField


class Breaker(models.Model):
    """Runs that have failed in a row on one model or server. With none, there is no row."""

    subject = models.CharField(max_length=100, unique=True)
    failures = models.PositiveIntegerField(default=0)
    open_until = models.DateTimeField(null=True)
    error = OutsideTextField(blank=True)

    def __str__(self) -> str:
        return self.subject
