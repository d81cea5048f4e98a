"""What one import may do, has done and has found in its way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext as _

from agents.bundles.places import Place
from agents.rules.sign_off import SignOff
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core import exact_json
from config.core.edits import record_edit


@dataclass
class Changes:
    """An import goes on past a problem to find the others, and is then rolled back whole."""

    actor: Caller
    update_live: bool
    made: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def refuse(self, place: Place, message: object) -> None:
        self.problems.append(place.says(message))

    def save(self, row: models.Model, values: Mapping[str, Any]) -> None:
        """Write the row only if it is new or a value differs."""
        is_new = row._state.adding
        changed = [name for name in values if is_new or _differs(getattr(row, name), values[name])]
        if not is_new and not changed:
            return
        for name in changed:
            setattr(row, name, values[name])
        row.save()
        if is_new:
            self.made.append(_("Added %s") % describe(row))
        else:
            parts = {"row": describe(row), "fields": ", ".join(changed)}
            self.made.append(_("Changed %(row)s: %(fields)s") % parts)

    def delete(self, row: models.Model) -> None:
        self.made.append(_("Removed %s") % describe(row))
        row.delete()

    def require_integrator(self, place: Place) -> None:
        if not self.actor.has_role(INTEGRATORS):
            self.refuse(place, _("This needs the role %s.") % INTEGRATORS)

    def require_update_live(self, place: Place, now: object, wanted: object) -> None:
        if not self.update_live:
            message = _("It is “%(now)s” here and “%(wanted)s” in the bundle.")
            self.refuse_live_change(place, message % {"now": now, "wanted": wanted})

    def refuse_live_change(self, place: Place, difference: str) -> None:
        self.refuse(place, f"{difference} {_('Changing a live value needs --update-live.')}")

    def group(self, name: str | None, place: Place) -> Group | None:
        if name is None:
            return None
        group, is_new = Group.objects.get_or_create(name=name)
        if is_new:
            if not self.actor.is_superuser:
                self.refuse(place, _("Only an administrator can add the group “%s”.") % name)
            record_edit("group.created", group)
            self.made.append(_("Added %s") % describe(group))
        return group

    def sign_off_columns(self, sign_off: SignOff, place: Place) -> dict[str, Any]:
        values = sign_off.model_dump(mode="json", include=set(SignOff.model_fields))
        groups = {key: self.group(values[key], place / key) for key in ("approvers", "escalate_to")}
        return values | groups


def describe(row: models.Model) -> str:
    return f"{row._meta.verbose_name} “{row}”"


def _differs(stored: object, wanted: object) -> bool:
    if isinstance(wanted, list):  # To Python, true equals 1.
        return exact_json.canonical(stored) != exact_json.canonical(wanted)
    return stored != wanted
