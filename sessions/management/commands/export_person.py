import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from sessions.privacy.exporting import export_person
from sessions.privacy.names import person_named


class Command(TrustedCommand):
    help = "Write everything that is held about one person to a new zip file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the username")
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        person, path = person_named(options["user"]), options["file"]
        try:
            file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except OSError as error:
            raise CommandError(f"Cannot create {path}: {error.strerror}.") from None
        try:
            with file:
                export_person(person, file, actor=Caller.command(self.actor_name))
        except BaseException:
            path.unlink()  # Half an export would still open as a zip.
            raise
        self.stdout.write(f"Wrote {path}.")
