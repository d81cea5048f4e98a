"""From a file's bytes to what is stored of it. This blocks, and touches no database."""

import base64
import hashlib
import re
import threading
from dataclasses import asdict, dataclass
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from agents.knowledge.reading import Unreadable, read_document
from agents.knowledge.tables import PreparedTable, prepare_tables
from agents.knowledge.tables.query import TableSource, run_query
from config.core.errors import Invalid, Refusal, TooLarge
from sessions.files.cells import as_text, shortened
from sessions.files.pictures import fit_for_model, image_type
from sessions.models.file import MAX_NAME_LENGTH, UserFile

SAMPLE_ROWS = 3
SAMPLE_CELL_LENGTH = 60
SAMPLED_TABLES = 3
"""Each takes a query, and a workbook can have dozens of sheets."""

_few_at_a_time = threading.BoundedSemaphore(2)


@dataclass(frozen=True, slots=True)
class NewFile:
    name: str
    """Empty for an image that came inside a message."""
    content: bytes
    kind: str = ""
    """Empty until the file has been read."""
    for_model: bytes | None = None
    tables: tuple[tuple[PreparedTable, dict[str, Any]], ...] = ()
    """Each with its details."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()


def file_too_large() -> TooLarge:
    return TooLarge(_("A file may have %d MB.") % (settings.MAX_UPLOAD_BYTES // 2**20))


def from_base64(data: str, *, field: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise Invalid(_("Send its bytes in base64. No address is fetched."), field=field) from None


def plain_name(name: str) -> str:
    """With no folder, and nothing invisible that could disguise its ending."""
    visible = "".join(c for c in " ".join(name.split()) if c.isprintable())
    last = re.split(r"[/\\]", visible)[-1].strip() or "file"
    return last if len(last) <= MAX_NAME_LENGTH else f"{last[: MAX_NAME_LENGTH - 21]}…{last[-20:]}"


def read_upload(name: str, data: bytes) -> NewFile:
    """Raises a Refusal that names the cause."""
    name = plain_name(name)
    if len(data) > settings.MAX_UPLOAD_BYTES:
        raise file_too_large()
    if not data:
        raise Unreadable(_("This file is empty."))
    with _few_at_a_time:
        if image_type(data):
            return NewFile(name, data, UserFile.Kind.IMAGE, fit_for_model(data))
        if tables := prepare_tables(data, name):
            detailed = tuple(
                (table, _details(table) | (_sample(table) if position < SAMPLED_TABLES else {}))
                for position, table in enumerate(tables)
            )
            return NewFile(name, data, UserFile.Kind.SPREADSHEET, tables=detailed)
        return NewFile(name, data, UserFile.Kind.DOCUMENT, read_document(data, name).text.encode())


def read_if_unread(file: NewFile, *, field: str) -> NewFile:
    """For one that came inside a message."""
    try:
        return file if file.kind else read_upload(file.name, file.content)
    except Refusal as refusal:
        raise type(refusal)(f"{plain_name(file.name)}: {refusal.message}", field=field) from None


def _details(table: PreparedTable) -> dict[str, Any]:
    return {
        "sheet": table.sheet,
        "row_count": table.row_count,
        "columns": [asdict(column) for column in table.columns],
        "notes": table.notes,
    }


def _sample(table: PreparedTable) -> dict[str, Any]:
    source = TableSource(hashlib.sha256(table.content).hexdigest(), lambda: table.content)
    rows = run_query(f"SELECT * FROM sampled LIMIT {SAMPLE_ROWS}", {"sampled": source}).rows
    return {"sample": [shortened([*map(as_text, row)], SAMPLE_CELL_LENGTH) for row in rows]}
