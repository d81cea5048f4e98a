"""Every edit of a versioned row reaches the audit log and renews the live stamp."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.contrib.auth.models import Group, Permission
from django.db import models
from django.db.models.signals import m2m_changed, pre_save
from django.dispatch import receiver
from simple_history.models import HistoricalRecords
from simple_history.signals import post_create_historical_record

from config.core import audit
from config.core.fields import SecretField
from config.core.installation import renew_live_stamp
from config.core.versioned import VersionedModel

_actor: ContextVar[str] = ContextVar("actor", default="")
_VERBS = {"+": "created", "~": "changed", "-": "deleted"}
_BOOKKEEPING = {"id", "revision", "created_at", "updated_at"}


@contextmanager
def acting_as(name: str) -> Iterator[None]:
    """Name who is behind the edits made outside a request."""
    token = _actor.set(name)
    try:
        yield
    finally:
        _actor.reset(token)


def current_actor() -> str:
    user = getattr(getattr(HistoricalRecords.context, "request", None), "user", None)
    return _actor.get() or getattr(user, "username", "") or audit.SYSTEM


def record_edit(action: str, subject: models.Model, **details: object) -> None:
    audit.record(action, subject, actor=current_actor(), details=details)
    renew_live_stamp()


def _values(row: VersionedModel) -> dict[models.Field, object]:
    return {
        field: getattr(row, field.attname)
        for field in row._meta.concrete_fields
        if field.name not in _BOOKKEEPING and field.name not in row.kept_elsewhere
    }


def _shown(field: models.Field, value: Any) -> object:
    if isinstance(field, SecretField):
        return "(secret)" if value else ""
    if isinstance(field, models.ForeignKey) and value is not None:
        # By name, so that the entry still reads well once the other row is gone.
        return str(field.remote_field.model._base_manager.filter(pk=value).first() or value)
    return value


@receiver(pre_save)
def _remember_stored_values(instance: models.Model, **_: Any) -> None:
    if isinstance(instance, VersionedModel):
        stored = type(instance)._base_manager.filter(pk=instance.pk).first()
        vars(instance)["_stored_values"] = _values(stored) if stored else {}


@receiver(post_create_historical_record)
def _audit_row(instance: VersionedModel, history_instance: Any, **_: Any) -> None:
    verb = _VERBS[history_instance.history_type]
    if verb == "deleted":
        before, after = _values(instance), {}
    elif "_stored_values" in vars(instance):
        before, after = vars(instance).pop("_stored_values"), _values(instance)
    else:
        return  # A change of a many-to-many field, which _audit_links records.
    changed = [field for field in before or after if before.get(field) != after.get(field)]
    if changed:
        record_edit(
            f"{instance._meta.model_name}.{verb}",
            instance,
            before={field.name: _shown(field, before[field]) for field in changed if before},
            after={field.name: _shown(field, after[field]) for field in changed if after},
        )


@receiver(m2m_changed)
def _audit_links(
    sender: type[models.Model],
    instance: models.Model,
    action: str,
    model: type[models.Model],
    pk_set: set[Any] | None,
    **_: Any,
) -> None:
    """Such as audiences and group memberships. A conversation's links are private."""
    if not any(
        issubclass(end, (Group, Permission, VersionedModel)) for end in (instance.__class__, model)
    ):
        return
    if action == "post_clear" or (action.startswith("post_") and pk_set):
        names = sorted(str(row) for row in model._base_manager.filter(pk__in=pk_set or ()))
        change = {"post_add": "added", "post_remove": "removed", "post_clear": "cleared"}[action]
        record_edit(f"{sender._meta.model_name}.{change}", instance, **{change: names})
