"""Changing a kind's values. However many change, it is one transaction and one audit entry."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from agents.business.rights import require_owner
from agents.knowledge.tables.cells import quoted
from agents.models import ObjectKind, ObjectValue
from agents.models.business import MAX_CODE_LENGTH, MAX_LABEL_LENGTH
from config.accounts.caller import Caller
from config.core import audit, exact_json
from config.core.errors import Invalid, Problems
from config.core.installation import renew_live_stamp
from config.core.text import one_line

MAX_VALUES = 200_000
MAX_PROBLEMS = 20
MAX_AUDITED = 50

_YES = {"yes", "y", "true", "1", "active"}
_NO = {"no", "n", "false", "0", "inactive", "retired"}


class Entry(NamedTuple):
    """None keeps what is stored. A new value is active unless it says otherwise."""

    code: str
    label: str | None = None
    active: bool | None = None
    place: str = ""
    """Such as "Row 12"."""
    problem: str = ""


@dataclass(frozen=True)
class Tally:
    added: int
    changed: int
    retired: int
    unchanged: int

    def __str__(self) -> str:
        message = _(
            "%(added)s added, %(changed)s changed, %(retired)s retired, %(unchanged)s unchanged."
        )
        return message % {name: f"{count:,}" for name, count in vars(self).items()}


def entry_from_text(place: str, code: str, label: str | None, active: str | None) -> Entry:
    if active is None:
        return Entry(code, label, None, place)
    word = active.strip().casefold()
    problem = "" if word in _YES | _NO else _("For “active”, write yes or no, not %s.")
    return Entry(code, label, word in _YES, place, problem and problem % quoted(active))


def checked(entries: Iterable[Entry]) -> dict[str, Entry]:
    """Tidied and by code, or Problems that name each bad one."""
    sound: dict[str, Entry] = {}
    problems = []
    for count, given in enumerate(entries, start=1):
        if count > MAX_VALUES:
            raise _too_many()
        label = given.label and one_line(given.label)
        entry = Entry(given.code.strip(), label, given.active, given.place)
        earlier = sound.setdefault(entry.code, entry)
        if problem := given.problem or _problem(entry, earlier):
            problems.append(f"{entry.place}: {problem}" if entry.place else problem)
    if len(problems) > MAX_PROBLEMS:
        problems[MAX_PROBLEMS:] = [_("… and %d more.") % (len(problems) - MAX_PROBLEMS)]
    if problems:
        raise Problems(problems)
    return sound


def _too_many() -> Invalid:
    return Invalid(_("A kind can have up to %s values.") % f"{MAX_VALUES:,}")


def _problem(entry: Entry, earlier: Entry) -> str:
    label = entry.label or ""
    if not entry.code:
        return _("It has no code.")
    if len(entry.code) > MAX_CODE_LENGTH:
        return _("A code can have up to %d characters.") % MAX_CODE_LENGTH
    if not entry.code.isprintable():
        return _("The code %s holds a line break or an invisible character.") % ascii(entry.code)
    if len(label) > MAX_LABEL_LENGTH:
        return _("A label can have up to %d characters.") % MAX_LABEL_LENGTH
    if not label.isprintable() and any(
        char < " " or "\ud800" <= char <= "\udfff" for char in label
    ):
        return _("The label holds a control character.")
    if earlier[:3] != entry[:3]:
        parts = {"code": quoted(entry.code), "place": earlier.place}
        return _("The code %(code)s is given twice, and differently (%(place)s).") % parts
    return ""


def store_values(
    kind: ObjectKind,
    entries: Iterable[Entry],
    *,
    actor: Caller,
    origin: str,
    retire_others: bool = False,
    only_new: bool = False,
) -> Tally:
    """Add or change them all, or raise Problems and change nothing."""
    require_owner(kind, actor)
    wanted = checked(entries)
    if not wanted:
        raise Invalid(_("It holds no values."))
    with transaction.atomic():
        locked = ObjectKind.objects.filter(pk=kind.pk)
        locked.select_for_update(no_key=True).get()
        rows = kind.entries.order_by().values_list("code", "label", "active")
        if len(wanted) == 1 and not retire_others:
            rows = rows.filter(code__in=wanted)
        stored = {code: (label, active) for code, label, active in rows}
        if only_new and (taken := wanted.keys() & stored):
            raise Invalid(_("There is a value with the code %s already.") % quoted(min(taken)))
        new = _differences(stored, wanted, retire_others)
        tally = _tally(stored, wanted, new)
        if kind.entries.count() + tally.added > MAX_VALUES:
            raise _too_many()
        if new:
            _write(kind, new)
            kind.values_stamp = uuid.uuid4()
            locked.update(values_stamp=kind.values_stamp)
            details = {
                "origin": origin[:300],
                **vars(tally),
                "first": [[code, stored.get(code), new[code]] for code in list(new)[:MAX_AUDITED]],
                "digest": exact_json.digest(new),
            }
            audit.record("objectkind.values_stored", kind, actor=actor.username, details=details)
            renew_live_stamp()
    return tally


Stored = dict[str, tuple[str, bool]]
"""Label and whether it is active, by code."""


def _differences(stored: Stored, wanted: dict[str, Entry], retire_others: bool) -> Stored:
    after = {code: (label, False) for code, (label, _on) in stored.items()} if retire_others else {}
    for code, entry in wanted.items():
        label, active = stored.get(code, ("", True))
        after[code] = (
            label if entry.label is None else entry.label,
            active if entry.active is None else entry.active,
        )
    return {code: value for code, value in after.items() if stored.get(code) != value}


def _tally(stored: Stored, wanted: dict[str, Entry], new: Stored) -> Tally:
    added = len(new.keys() - stored)
    retired = sum(stored[code][1] and not new[code][1] for code in new.keys() & stored)
    return Tally(added, len(new) - added - retired, retired, len(wanted.keys() - new))


def _write(kind: ObjectKind, new: Stored) -> None:
    ObjectValue.objects.bulk_create(
        (
            ObjectValue(kind_id=kind.pk, code=code, label=label, active=active)
            for code, (label, active) in new.items()
        ),
        batch_size=5000,
        update_conflicts=True,
        unique_fields=["kind", "code"],
        update_fields=["label", "active"],
    )
