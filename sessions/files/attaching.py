"""Attaching files to a message. Its block notes each, so that a run needs no query to know them."""

import uuid
from collections.abc import Container, Iterable, Sequence
from itertools import count
from typing import Any

from django.utils.translation import gettext as _

from agents.knowledge.tables import sql_name
from config.core import exact_json
from config.core.errors import Invalid
from sessions.files.cells import as_lines
from sessions.files.reading import NewFile
from sessions.files.uploads import no_such_file, store_file
from sessions.models import Block, UserFile

MAX_FILES_PER_MESSAGE = 10
MAX_FILES_PER_SESSION = 100
"""Images aside, of which only the newest are sent."""
MAX_BRIEF_LENGTH = 12_000
HAS_FILES, HAS_TABLES = "files", "tables"

Attachment = uuid.UUID | NewFile
"""An upload's id, or a file that came inside the message and has been read."""
Note = dict[str, Any]
"""`id`, `name`, `kind`, `size`, `sha256`, `bytes` as sent to a model, the `brief` that the model
is told, and `tables`: each one's name in this conversation, and its digest."""


def files_of(block_data: Any) -> list[Note]:
    return block_data.get("files", []) if block_data else []


def files_in(blocks_data: Iterable[Any]) -> list[Note]:
    return [note for data in blocks_data for note in files_of(data)]


def are_noted_as(attachments: Sequence[Attachment], notes: list[Note]) -> bool:
    return len(attachments) == len(notes) and all(
        given.digest == note["sha256"] if isinstance(given, NewFile) else str(given) == note["id"]
        for given, note in zip(attachments, notes, strict=True)
    )


def too_many_files(field: str) -> Invalid:
    return Invalid(_("A message may have %d files.") % MAX_FILES_PER_MESSAGE, field=field)


def attach_files(
    attachments: Sequence[Attachment], session_id: uuid.UUID, user_id: int
) -> dict[str, Any]:
    """Returns the data for the message's block. The caller holds the session's row."""
    if len(attachments) > MAX_FILES_PER_MESSAGE:
        raise too_many_files("files")
    asked = Block.objects.filter(session=session_id, kind=Block.Kind.USER)
    notes = files_in(asked.values_list("data", flat=True))
    for file in _rows_of(attachments, user_id):
        file.sessions.add(session_id)  # type: ignore[arg-type]
        known = next((note for note in notes if note["id"] == str(file.pk)), None)
        notes.append(known or _note(file, notes))
    readable = {note["id"] for note in notes if note["kind"] != UserFile.Kind.IMAGE}
    if len(readable) > MAX_FILES_PER_SESSION:
        message = _("A conversation may have %d files. Start a new one.") % MAX_FILES_PER_SESSION
        raise Invalid(message, field="files")
    return {"files": notes[-len(attachments) :], "marks": marks_for(notes)}


def marks_for(notes: list[Note]) -> list[str]:
    """They say which tools these files call for."""
    marks = {
        HAS_FILES: any(note["kind"] != UserFile.Kind.IMAGE for note in notes),
        HAS_TABLES: any(note["tables"] for note in notes),
    }
    return [mark for mark in marks if marks[mark]]


def _rows_of(attachments: Sequence[Attachment], user_id: int) -> list[UserFile]:
    ids = [given for given in attachments if isinstance(given, uuid.UUID)]
    own = UserFile.objects.select_for_update().filter(owner=user_id).order_by("pk").in_bulk(ids)
    for index, file_id in enumerate(ids):
        if file_id not in own:
            raise no_such_file(f"files.{index}")
    return [
        store_file(given, user_id) if isinstance(given, NewFile) else own[given]
        for given in attachments
    ]


def _note(file: UserFile, earlier: list[Note]) -> Note:
    name = file.name and _free_name(file.name, {note["name"] for note in earlier})
    taken = {table for note in earlier for table, _digest in note["tables"]}
    digests, details = [], {}
    for table in file.tables.all():
        taken.add(table_name := sql_name(table.name, taken))
        digests.append([table_name, table.content_id])
        details[table_name] = table.details
    return {
        "id": str(file.pk),
        "name": name,
        "kind": file.kind,
        "size": file.size,
        "sha256": file.content_id,
        "bytes": file.for_model_size,
        "tables": digests,
        "brief": name and _brief(exact_json.dumps(name), file.kind, details),
    }


def _free_name(name: str, taken: Container[str]) -> str:
    candidates = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _brief(quoted_name: str, kind: str, tables: dict[str, Any]) -> str:
    if kind == UserFile.Kind.IMAGE:
        return f"[Attached image {quoted_name}.]"
    if not tables:
        return f"[Attached file {quoted_name}. Read it with read_file.]"
    lines = [f"[Attached file {quoted_name}. Compute every figure from it with query_tables."]
    room = MAX_BRIEF_LENGTH
    for name, details in tables.items():
        whole = describe_table(name, details)
        fits = len(whole) <= room
        room -= len(whole) if fits else 0
        lines.append(whole if fits else f"Table {name}: ask query_tables to `describe` it first.")
    return "\n".join(lines) + "\n]"


def describe_table(name: str, details: dict[str, Any]) -> str:
    sheet = f" (sheet {exact_json.dumps(details['sheet'])})" if details["sheet"] else ""
    columns = ", ".join(map(_describe_column, details["columns"]))
    return "\n".join(
        [
            f"Table {name}{sheet}, {details['row_count']} rows. Columns: {columns}",
            *(f"Note: {note}" for note in details["notes"]),
            *(["Its first rows:", *as_lines(details["sample"])] if "sample" in details else []),
        ]
    )


def _describe_column(column: dict[str, str]) -> str:
    is_plain = column["heading"].lower().replace(" ", "_") in ("", column["name"])
    heading = "" if is_plain else f" (headed {exact_json.dumps(column['heading'][:200])})"
    return f"{column['name']} {column['type']}{heading}"
