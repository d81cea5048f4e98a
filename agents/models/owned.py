"""Rows that their owner edits, and the operators of their owning group."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.accounts.roles import OPERATORS
from config.core.versioned import VersionedModel

_GROUP_HELP = _("Operators in this group can edit it too.")


def owner_field(related_name: str) -> Any:
    return models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name=related_name,
        verbose_name=_("owner"),
    )


def owner_group_field(related_name: str, help_text: Any = _GROUP_HELP) -> Any:
    return models.ForeignKey(
        Group,
        models.PROTECT,
        null=True,
        blank=True,
        related_name=related_name,
        verbose_name=_("owning group"),
        help_text=help_text,
    )


class OwnedModel(VersionedModel):
    """Each subclass declares the two fields, with a related name of its own."""

    owner_id: Any
    owner_group_id: Any
    owner_group: Any

    class Meta:
        abstract = True

    def can_be_edited_by(self, caller: Caller) -> bool:
        return is_editor(caller, self.owner_id, self.owner_group.name if self.owner_group else None)


def is_editor(caller: Caller, owner_id: int | None, owner_group: str | None) -> bool:
    owns = caller.is_superuser or caller.id == owner_id or owner_group in caller.groups
    return owns and caller.has_role(OPERATORS)
