"""A base's spreadsheets as tables. Every revision is kept, and says when it is valid."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path, PurePosixPath

from django.utils import timezone

from agents.knowledge.tables import ROW_COLUMN, Column, PreparedTable, sql_name
from agents.knowledge.tables.query import TableSource
from agents.models import Edition, KnowledgeBase, Revision, RevisionTable
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.blobs import read_blob

SPREADSHEET_ENDINGS = (".csv", ".tsv", ".xls", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class KnowledgeTable:
    name: str
    description: str
    """For the model: its document and revision, and the days on which that is valid."""
    columns: list[Column]
    row_count: int
    notes: list[str]
    digest: str

    @property
    def source(self) -> TableSource:
        return TableSource(self.digest, partial(read_blob, self.digest))


def is_spreadsheet(name: str) -> bool:
    return name.lower().endswith(SPREADSHEET_ENDINGS)


def tables_for(snapshot: Snapshot, caller: Caller) -> list[KnowledgeTable]:
    """One for each sheet of each revision in force, in the bases that the caller may read."""
    if not snapshot.knowledge:
        return []
    bases = KnowledgeBase.objects.with_access().filter(
        name__in=[p.name for p in snapshot.knowledge]
    )
    readable = [base for base in bases if base.can_be_read_by(caller)]
    revisions = Revision.objects.filter(document__base__in=readable, is_indexed=True)
    by_document = defaultdict(list)
    for revision in revisions.select_related("document").prefetch_related("tables").order_by("pk"):
        by_document[revision.document_id].append(revision)
    tables: dict[str, KnowledgeTable] = {}
    for its_revisions in by_document.values():
        for revision, last_day in in_force(its_revisions).items():
            sheets = list(revision.tables.all())
            for sheet in sheets:
                stem = PurePosixPath(revision.document.name).stem[:30]
                part = sheet.name[:20] if len(sheets) > 1 else ""
                name = sql_name(f"{stem} {part} r{revision.number}", tables)
                columns = [Column(**column) for column in sheet.columns]
                about = _description(revision, sheet, last_day)
                tables[name] = KnowledgeTable(
                    name, about, columns, sheet.row_count, sheet.notes, sheet.blob_id
                )
    return list(tables.values())


def in_force(revisions: Sequence[Revision]) -> dict[Revision, date | None]:
    """Each with its last valid day. A later upload for the same day corrects the earlier."""
    ordered = sorted(revisions, key=lambda revision: revision.precedence)
    kept = list({revision.precedence[0]: revision for revision in ordered}.values())
    last_days = [following.precedence[0] - timedelta(days=1) for following in kept[1:]]
    return dict(zip(kept, [*last_days, None], strict=False))


def present_and_coming(revisions: Sequence[Revision]) -> list[Revision]:
    """In order. Search uses the first: today's, or if none is valid yet, the one that is next."""
    today = timezone.localdate(timezone=timezone.get_default_timezone())
    return [each for each, last_day in in_force(revisions).items() if (last_day or today) >= today]


def editions_of_other_days(base: KnowledgeBase) -> list[int]:
    """Their ids. A coming revision is indexed early, to be found from its first day."""
    indexed = Revision.objects.filter(document__base=base, is_indexed=True)
    dated = indexed.exclude(valid_from=None).values("document")
    by_document = defaultdict(list)
    for revision in indexed.filter(document__in=dated):
        by_document[revision.document_id].append(revision)
    for revisions in by_document.values():
        revisions.remove(present_and_coming(revisions)[0])
    others = [revision for revisions in by_document.values() for revision in revisions]
    editions = Edition.objects.filter(revision__in=others, is_live=True)
    return sorted(editions.values_list("pk", flat=True))


def _description(revision: Revision, sheet: RevisionTable, last_day: date | None) -> str:
    return (
        f"{revision.document.name}, table {sheet.name}, revision {revision.number}, valid from "
        f"{revision.valid_from or 'the beginning'} until {last_day or 'further notice'}. Use the "
        f"revision that was valid on the day in question, and cite its revision and {ROW_COLUMN}."
    )


def with_revision(table: PreparedTable, revision: Revision) -> PreparedTable:
    """In every row, so that a query's result can be cited, also across revisions."""
    import duckdb

    taken = [column.name for column in table.columns]
    number = Column(sql_name("revision", taken), "BIGINT", "")
    day = Column(sql_name("revision_valid_from", taken), "DATE", "")
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        before, after = Path(folder, "before.parquet"), Path(folder, "after.parquet")
        before.write_bytes(table.content)
        database.execute(
            f"COPY (SELECT *, $number::BIGINT AS {number.name}, $day::DATE AS {day.name} "
            "FROM read_parquet($before)) TO $after (FORMAT parquet)",
            {
                "number": revision.number,
                "day": revision.valid_from,
                "before": str(before),
                "after": str(after),
            },
        )
        return replace(table, columns=[*table.columns, number, day], content=after.read_bytes())
