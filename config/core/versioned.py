"""The base of every table that people edit."""

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar

from django.db import models, transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from simple_history.models import HistoricalRecords

from config.core.errors import Conflict

SECRET_WOULD_MOVE = gettext_lazy(
    "It would now go to another address. Enter it again, or remove it."
)


class StaleSave(Conflict):
    code = "stale"


def history(*, without: tuple[str, ...] = (), **options: Any) -> HistoricalRecords:
    """Field-level history. List a model's secrets and `kept_elsewhere` in `without`."""
    return HistoricalRecords(excluded_fields=["created_at", "updated_at", *without], **options)


class VersionedModel(models.Model):
    """A row with an optimistic lock: saving a copy that is out of date raises StaleSave."""

    revision = models.PositiveIntegerField(default=0, editable=False)
    created_at = models.DateTimeField(gettext_lazy("created"), auto_now_add=True)
    updated_at = models.DateTimeField(gettext_lazy("changed"), auto_now=True)

    kept_elsewhere: ClassVar[tuple[str, ...]] = ()
    """Fields that a service sets with update(). save() never writes over them."""

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        with transaction.atomic():
            if not self._state.adding:
                self._take_next_revision()
                chosen = options.get("update_fields") or self._saved_fields()
                options["update_fields"] = {*chosen, "updated_at"}
            super().save(**options)

    def destination(self) -> object:
        """Where the row's secrets are sent."""
        return None

    def is_moved_by(self, values: Mapping[str, Any]) -> bool:
        """Whether these values change its destination. A stored secret never follows them."""
        changed = copy(self)
        for field in self._meta.concrete_fields:
            if field.name in values:
                setattr(changed, field.name, values[field.name])
        return changed.destination() != self.destination()

    def _take_next_revision(self) -> None:
        unchanged = type(self)._base_manager.filter(pk=self.pk, revision=self.revision)
        if not unchanged.update(revision=self.revision + 1):
            raise StaleSave(_("Someone else changed “%s” after you opened it.") % self)
        self.revision += 1

    def _saved_fields(self) -> list[str]:
        return [
            field.name
            for field in self._meta.concrete_fields
            if not field.primary_key and field.name not in self.kept_elsewhere
        ]


def lock_rows(*selections: models.QuerySet[Any]) -> None:
    """Until the transaction ends. Always by key, so that two callers cannot deadlock."""
    for rows in selections:
        list(rows.select_for_update(no_key=True, of=["self"]).order_by("pk"))
