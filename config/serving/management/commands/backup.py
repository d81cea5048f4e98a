import sqlite3
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import DatabaseError
from django.utils import timezone

from config.core import audit, presence
from config.core.commands import TrustedCommand
from config.core.fields import WrongEncryptionKey
from config.core.models import AuditHead, Installation
from config.core.setup import needs_migration
from config.serving.backups.archive import default_name, write_backup
from config.serving.backups.embedded import require_database, require_embedded


class Command(TrustedCommand):
    help = "Write an embedded installation, with its keys, to one file. The server may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, help="a new file, or a folder to put one in")

    def prepare(self) -> None:
        """It does not migrate: a backup may be the step before an upgrade."""
        require_embedded("Use pg_dump, and keep the keys with the dump.")
        presence.enter_home(even_if_retired=True)
        require_database()

    def handle(self, *args: Any, path: Path, **options: Any) -> None:
        path = path.resolve()
        if path.is_dir():
            path /= default_name(timezone.now())
        if path.is_relative_to(settings.HOME):
            raise CommandError(f"Keep the backup outside the home, {settings.HOME}.")
        if path.exists():
            raise CommandError(f"{path} exists already. Name a new file, or a folder.")
        if not path.parent.is_dir():
            raise CommandError(f"There is no folder {path.parent}.")
        try:
            AuditHead.objects.values_list("key").get()  # With other keys it would be useless.
            manifest = write_backup(path)
        except (OSError, sqlite3.Error, DatabaseError, WrongEncryptionKey) as error:
            raise CommandError(f"No backup was written: {error}") from None
        if not needs_migration():
            details = {"file": path.name, "as_of": manifest.made_at}
            subject = Installation.objects.get()
            audit.record("installation.backed_up", subject, actor=self.actor_name, details=details)
        size = path.stat().st_size / 1e6
        self.stdout.write(f"Wrote {path} ({len(manifest.files)} files, {size:,.1f} MB).")
        self.stdout.write(
            "It holds the keys and is not encrypted: whoever has it can read every secret."
        )
