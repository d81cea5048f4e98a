"""Exporting a search. The file is finished on disk first, so a failure never yields half of one."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.roles import AUDITORS
from config.core import audit, exact_json
from sessions.register.rows import Row, rows_of
from sessions.register.search import find_writes
from sessions.register.spreadsheets import write_csv, write_xlsx


def write_json_lines(rows: Iterable[Row], file: IO[bytes]) -> None:
    for row in rows:
        line = exact_json.encode(row)
        for separator in "\x85\u2028\u2029":  # Valid in JSON, but some readers end a line there.
            line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
        file.write(line + b"\n")


@dataclass(frozen=True)
class Format:
    label: str
    content_type: str
    write: Callable[[Iterable[Row], IO[bytes]], None]


FORMATS = {
    "xlsx": Format(
        "XLSX", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", write_xlsx
    ),
    "csv": Format("CSV", "text/csv; charset=utf-8", write_csv),
    "jsonl": Format("JSON Lines", "application/jsonl; charset=utf-8", write_json_lines),
}


def export_register(search: Mapping[str, Any], extension: str, file: Any, *, actor: Caller) -> None:
    """Fill an empty binary file, and put on record who took what."""
    actor.require_role(AUDITORS)
    count = 0

    def counted_rows() -> Iterator[Row]:
        nonlocal count
        for row in rows_of(find_writes(**search)):
            count += 1
            yield row

    FORMATS[extension].write(counted_rows(), file)
    file.seek(0)
    details = {
        "format": extension,
        "search": {name: value for name, value in search.items() if value},
        "writes": count,
        "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
    }
    person = User.objects.get(username=actor.username)
    audit.record("register.exported", person, actor=actor.username, details=details)
