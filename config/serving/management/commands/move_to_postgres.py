from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from config.serving.backups.embedded import require_database, require_embedded
from config.serving.backups.moving import move_to_postgres


class Command(TrustedCommand):
    help = "Move an embedded installation to an empty PostgreSQL database, and retire the old one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", help="postgresql://USER@HOST/NAME. PGPASSWORD is honoured.")

    def prepare(self) -> None:
        require_embedded("Unset it until the move is done.")
        require_database()

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        for line in move_to_postgres(url, actor=Caller.command(self.actor_name)):
            self.stdout.write(line)
        self.stdout.write(
            "Now set DATABASE_URL and serve. Every process needs the same keys as before "
            f"({settings.HOME / 'keys.json'}, unless they are in the environment)."
        )
