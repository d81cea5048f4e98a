from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from agents.knowledge.reading import Unreadable, read_document
from agents.knowledge.tables import PreparedTable, prepare_tables
from config.core.commands import PlainCommand


class Command(PlainCommand):
    help = "Print a document as an agent reads it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument(
            "--tables", action="store_true", help="print the tables that an agent can query"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"]
        try:
            with path.open("rb") as file:
                data = file.read(settings.MAX_UPLOAD_BYTES + 1)
            if options["tables"]:
                tables = prepare_tables(data, path.name)
                text = "\n\n".join(map(_describe, tables)) or "This file has no tables."
            else:
                text = read_document(data, path.name).text
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}") from None
        except Unreadable as refusal:
            raise CommandError(f"{path}: {refusal.message}") from None
        self.stdout.write(text)


def _describe(table: PreparedTable) -> str:
    columns = (f"  {column.name} {column.type}" for column in table.columns)
    notes = (f"  Note: {note}" for note in table.notes)
    return "\n".join([f"{table.name} (rows: {table.row_count})", *columns, *notes])
