from typing import Any

from django.core.management import CommandParser

from config.accounts.caller import Caller
from config.accounts.signing_keys import rotate_signing_key
from config.core.commands import TrustedCommand


class Command(TrustedCommand):
    help = "Replace the key that signs callers' identities, without failing any call."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--now", action="store_true", help="For a leaked key: withdraw all other keys at once."
        )

    def handle(self, *args: Any, now: bool, **options: Any) -> None:
        term = rotate_signing_key(actor=Caller.command(self.actor_name), at_once=now)
        start = term.signs_from.isoformat(timespec="seconds")
        self.stdout.write(f"The key {term.key} is published, and signs from {start}.")
