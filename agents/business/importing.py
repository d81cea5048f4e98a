from django.utils.translation import gettext as _

from agents.business.rights import require_owner
from agents.business.sheets import Columns
from agents.business.values import Entry, Tally, entry_from_text, store_values
from agents.knowledge.reading.formats import identify, read_isolated
from agents.models import ObjectKind
from config.accounts.caller import Caller


def import_values(
    kind: ObjectKind,
    name: str,
    data: bytes,
    *,
    actor: Caller,
    columns: Columns,
    retire_others: bool = False,
) -> Tally:
    """Every row of a spreadsheet, or none. Call it outside a transaction: reading takes time."""
    require_owner(kind, actor)
    entries = read_entries(name, data, columns)
    return store_values(kind, entries, actor=actor, origin=name, retire_others=retire_others)


def read_entries(name: str, data: bytes, columns: Columns) -> list[Entry]:
    rows = read_isolated("agents.business.sheets.read_rows", identify(data, name), columns)
    place, entries = _("Row %d"), []
    for number, code, label, active, problem in rows:
        entry = entry_from_text(place % number, code, label, active)
        entries.append(entry._replace(problem=problem) if problem else entry)
    return entries
