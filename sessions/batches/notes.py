"""What signers and the model must know about how a batch came from its tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.knowledge.tables.amounts import read_amount
from agents.knowledge.tables.query import Coverage, QueryResult, Value
from agents.rules.fields import as_number
from sessions.batches.summary import MAX_NUMBERS
from sessions.batches.values import Feed
from sessions.files.query_tool import Table

USUAL_DECIMALS = 4


def notes_on_tables(coverage: Mapping[str, Coverage], tables: Mapping[str, Table]) -> Iterator[str]:
    for name, covered in coverage.items():
        table = tables[name]
        siblings = [
            n for n, t in tables.items() if table.file and t.file == table.file and n != name
        ]
        label = f"{table.file} ({name})" if siblings else table.file or name
        yield f"{label}: {' '.join(_coverage_in_words(covered))}"
        yield from (f"{label}: {note}" for note in table.notes())
        if unused := [other for other in siblings if other not in coverage]:
            message = _(
                "%(file)s has other sheets or tables, which are not in the batch: %(names)s."
            )
            yield message % {"file": table.file, "names": ", ".join(unused)}


def _coverage_in_words(covered: Coverage) -> Iterator[str]:
    counts = {"included": covered.included, "all": covered.row_count}
    if not covered.is_known:
        yield _("It cannot be told which of its %(all)d rows are in the batch.") % counts
        return
    yield _("%(included)d of its %(all)d rows are in the batch.") % counts
    if covered.left_out:
        yield _("Not included: %s.") % _listed(covered.left_out, covered.left_out_count)
    if covered.partly:
        message = _("Alike to the query, which leaves out or merges some of them: %s.")
        yield message % _listed(covered.partly)
    if covered.repeated:
        yield _("In it more than once: %s.") % _listed(covered.repeated)


def notes_on_values(
    feeds: Sequence[Feed], result: QueryResult, numbers: Sequence[int]
) -> Iterator[str]:
    if made_up := [feed.field.path for feed in feeds if is_agents_own(feed, result)]:
        message = _("Written or computed by the agent, not copied from a table: %s.")
        yield message % ", ".join(made_up)
    for feed in (feed for feed in feeds if feed.is_amount):
        fine, by_unit = [], defaultdict(list)
        for number, row, spellings in zip(numbers, result.rows, feed.column.spellings, strict=True):
            if _is_too_fine(row[feed.position]):
                fine.append(number)
            for unit in {amount.unit for amount in map(read_amount, spellings) if amount} - {""}:
                by_unit[unit].append(number)
        parts = {"path": feed.field.path, "decimals": USUAL_DECIMALS}
        if fine:
            message = _("“%(path)s” has more than %(decimals)d decimals in %(rows)s.")
            yield message % {**parts, "rows": _listed(fine)}
        for unit, rows in by_unit.items():
            message = _("“%(path)s” is marked as %(unit)s in %(rows)s. Only the figure is sent.")
            yield message % {**parts, "unit": unit, "rows": _listed(rows)}


def is_agents_own(feed: Feed, result: QueryResult) -> bool:
    given = (index for index, row in enumerate(result.rows) if row[feed.position] is not None)
    return not all(map(feed.is_copied, given))


def _is_too_fine(value: Value) -> bool:
    decimals = f"{as_number(value) or Decimal(0):f}".partition(".")[2]
    return len(decimals.rstrip("0")) > USUAL_DECIMALS


def _listed(numbers: Sequence[int], count: int = 0) -> str:
    shown, more = ", ".join(map(str, numbers[:MAX_NUMBERS])), (count or len(numbers)) - MAX_NUMBERS
    shown = ngettext("row %s", "rows %s", len(numbers)) % shown
    return _("%(rows)s and %(more)d more") % {"rows": shown, "more": more} if more > 0 else shown
