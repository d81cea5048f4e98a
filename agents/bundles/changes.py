"""What one import may do, has done and has found in its way."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext as _

from agents.bundles.places import Place
from agents.rules.sign_off import SignOff
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.edits import record_edit
from config.core.exact_json import differs
from config.core.fields import SecretField
from config.core.text import yes_or_no

MAX_SHOWN_LENGTH = 4000


@dataclass
class Changes:
    """An import goes on past a problem to find the others, and is then rolled back whole."""

    actor: Caller
    update_live: bool
    may_connect: bool = True
    """Whether it may contact an address, or send a token, that the catalogue does not hold."""
    made: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def refuse(self, place: Place, message: object) -> None:
        self.problems.append(place.says(message))

    def save(self, row: models.Model, values: Mapping[str, Any]) -> None:
        """Write the row only if it is new or a value differs."""
        is_new = row._state.adding
        changed = [name for name in values if is_new or differs(getattr(row, name), values[name])]
        if not is_new and not changed:
            return
        before = copy(row)
        for name in changed:
            setattr(row, name, values[name])
        row.save()
        if is_new:
            self.made.append(_("Added %s") % describe(row))
        else:
            self.report_change(before, row, changed)

    def report_change(self, before: models.Model, row: models.Model, names: list[str]) -> None:
        differences = (_difference(before, row, name) for name in names)
        parts = {"row": describe(before), "fields": "; ".join(differences)}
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
            self.refuse_live_change(
                place, message % {"now": as_words(now), "wanted": as_words(wanted)}
            )

    def refuse_live_change(self, place: Place, difference: str, *, is_key: bool = True) -> None:
        if self.actor.is_command:
            advice = _("Changing a live value needs --update-live.")
        elif is_key:
            advice = _("Choose “Change live values” (update_live), or remove the key.")
        else:
            advice = _("To replace it, choose “Change live values” (update_live).")
        self.refuse(place, f"{difference} {advice}")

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


def _difference(before: models.Model, row: models.Model, name: str) -> str:
    column: Any = row._meta.get_field(name)
    if name == "conditions":
        return _("it now reads “%s”") % row
    old, new = (getattr(each, name) for each in (before, row))
    is_json = isinstance(old, dict) or isinstance(new, dict)
    if is_json or isinstance(column, SecretField) or (column.max_length or 0) > MAX_SHOWN_LENGTH:
        return str(column.verbose_name)
    parts = {"field": column.verbose_name, "old": _in_words(old), "new": _in_words(new)}
    return _("%(field)s from %(old)s to %(new)s") % parts


def as_words(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return yes_or_no(value)
    return _("nothing") if value in (None, "", []) else f"“{as_words(value)}”"
