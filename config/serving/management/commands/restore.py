from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import DatabaseError

from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from config.serving.backups.embedded import WRITES_ARE_STOPPED, require_embedded
from config.serving.backups.restoring import restore_backup


class Command(TrustedCommand):
    help = "Restore a backup into the home. All writes then stop until a person allows them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a file that `backup` wrote")
        parser.add_argument(
            "--replace", action="store_true", help="Set the home's present data aside."
        )

    def prepare(self) -> None:
        """The home's own database may be missing or damaged."""
        require_embedded("Use pg_restore, and then halt_restored.")

    def handle(self, *args: Any, path: Path, replace: bool, **options: Any) -> None:
        try:
            lines = restore_backup(path, replace=replace, actor=Caller.command(self.actor_name))
        except (OSError, DatabaseError) as error:
            raise CommandError(f"The restore failed: {error}") from None
        self.stdout.write("\n".join([*lines, WRITES_ARE_STOPPED]))
