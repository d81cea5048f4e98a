"""The register's rows as the lines of a CSV or XLSX file."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import zip_longest
from typing import IO

from django.utils import timezone

from config.core import exact_json
from config.core.workbooks import Cell, pieces_of, write_workbook
from sessions.csv_files import write_csv_lines
from sessions.register.rows import Row, Signer

COLUMN_WIDTHS = {
    "idempotency_key": 38,
    "part": 7,
    "time": 26,
    "requester": 16,
    "agent": 20,
    "version": 10,
    "tool": 22,
    "arguments": 60,
    "mode": 9,
    "rule": 50,
    "signers": 60,
    "state": 11,
    "review": 11,
    "sent_at": 26,
    "result": 50,
    "explanation": 40,
    "outcome_recorded_by": 22,
    "run": 38,
}


def write_csv(rows: Iterable[Row], file: IO[bytes]) -> None:
    write_csv_lines(file, list(COLUMN_WIDTHS), _lines(rows))


def write_xlsx(rows: Iterable[Row], file: IO[bytes]) -> None:
    write_workbook(file, "Register", list(COLUMN_WIDTHS.items()), _lines(rows))


def _lines(rows: Iterable[Row]) -> Iterator[list[Cell]]:
    zone = timezone.get_current_timezone()
    for row in rows:
        yield from in_parts(str(row.idempotency_key), _cells(row, zone))


def in_parts(key: Cell, cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """One line, led by its key and part. Text too long for a cell goes on in further parts."""
    for number, part in enumerate(zip_longest(*map(pieces_of, cells), fillvalue=""), start=1):
        yield [key, number, *part]


def _cells(row: Row, zone: tzinfo) -> list[Cell]:
    return [
        moment(row.time, zone),
        row.requester,
        row.agent,
        row.version,
        row.tool,
        exact_json.dumps(row.arguments),
        row.mode,
        row.rule,
        signature_lines(row.signers, zone),
        row.state,
        row.review,
        moment(row.sent_at, zone),
        row.result,
        row.explanation,
        row.outcome_recorded_by or "",
        str(row.run),
    ]


def signature_lines(signers: Iterable[Signer], zone: tzinfo) -> str:
    return "\n".join(_signature(signer, zone) for signer in signers)


def _signature(signer: Signer, zone: tzinfo) -> str:
    line = f"{signer.username} ({', '.join(signer.groups)}): {signer.decision}"
    # Quoted, so that a reason with a line break cannot pass for another person's signature.
    reason = f" {exact_json.dumps(signer.reason)}" if signer.reason else ""
    return f"{line} at {moment(signer.time, zone)}{reason}"


def moment(time: datetime | None, zone: tzinfo) -> str:
    return time.astimezone(zone).isoformat(timespec="seconds") if time else ""
