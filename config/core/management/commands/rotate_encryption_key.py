from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from config.core.commands import TrustedCommand
from config.core.home import new_encryption_key
from config.core.key_rotation import rotate_keys_of_environment, rotate_keys_of_home


class Command(TrustedCommand):
    help = "Encrypt every secret with a new key. Servers may run, and it may be interrupted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--new-key",
            action="store_true",
            help="Only print a key to add to COUNTERSIGN_ENCRYPTION_KEYS.",
        )
        parser.add_argument(
            "--shared-home",
            action="store_true",
            help="On PostgreSQL: confirm that every process reads this home's keys.json.",
        )

    def handle(self, *args: Any, new_key: bool, shared_home: bool, **options: Any) -> None:
        if new_key:
            self.stdout.write(new_encryption_key())
        elif settings.ENCRYPTION_KEYS:
            rotate_keys_of_environment(actor=self.actor_name, say=self.stdout.write)
        elif settings.DATABASE_URL and not shared_home:
            raise CommandError(
                "A process with its own copy of keys.json would not get the new key. Put the keys "
                "in COUNTERSIGN_ENCRYPTION_KEYS, or pass --shared-home if all read this very file."
            )
        else:
            rotate_keys_of_home(actor=self.actor_name, say=self.stdout.write)
