"""What a bundle states of the catalogue. Other agents share it, and a change is live at once."""

from collections.abc import Mapping
from typing import Any

from django.db import models
from django.utils.translation import gettext as _

from agents.bundles.changes import Changes, as_words, describe
from agents.bundles.places import Place
from config.accounts.roles import INTEGRATORS


def live_values(
    row: models.Model, stated: Mapping[str, tuple[Any, Place]], changes: Changes, *, is_new: bool
) -> dict[str, Any]:
    """The columns that the bundle states otherwise. One that it leaves out is no difference."""
    values = {}
    for column, (value, place) in stated.items():
        if value is not None and value != getattr(row, column):
            values[column] = value
            if is_new:
                continue
            if changes.actor.has_role(INTEGRATORS):
                changes.require_update_live(place, getattr(row, column), value)
            else:
                message = _(
                    "It is “%(now)s” here, and changing it needs the role integrators. "
                    "Remove the key to keep it."
                )
                changes.refuse(place, message % {"now": as_words(getattr(row, column))})
    return values


def needed_to_add(row: models.Model) -> str:
    return _("There is no %s yet, so this key is needed.") % describe(row)


def secret_removed() -> str:
    return _("The address changed, so its secret was removed. Enter one in the console if needed.")
