"""How a spreadsheet's columns differ from those of the revision before, in words."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from agents.knowledge.tables import Column, PreparedTable
from agents.models import RevisionTable


def column_changes(old: Sequence[RevisionTable], new: Sequence[PreparedTable]) -> Iterator[str]:
    before = {table.name: [Column(**column) for column in table.columns] for table in old}
    after = {table.name: table.columns for table in new}
    if len(before) == len(after) == 1:  # The only sheet is often named after its month.
        before = dict(zip(after, before.values(), strict=True))
    for table in {**before, **after}:
        if table not in after:
            yield _("The table “%s” is gone.") % table
        elif table not in before:
            yield _("The table “%s” is new.") % table
        else:
            yield from (f"{table}: {each}" for each in _changes(before[table], after[table]))


def _changes(old: list[Column], new: list[Column]) -> Iterator[str]:
    before, after = ({column.name: column for column in side} for side in (old, new))
    for name, column in {**before, **after}.items():
        parts = {"column": column.heading or name}
        if name not in after:
            yield _("the column “%(column)s” is gone.") % parts
        elif name not in before:
            yield _("the column “%(column)s” is new.") % parts
        elif (was := _kind(before[name])) != (now := _kind(column)):
            message = _("the column “%(column)s” held %(was)s and now holds %(now)s.")
            yield message % {**parts, "was": was, "now": now}


def _kind(column: Column) -> str:
    dates = _("dates")
    return {"VARCHAR": _("text"), "DATE": dates, "TIMESTAMP": dates}.get(column.type, _("numbers"))
