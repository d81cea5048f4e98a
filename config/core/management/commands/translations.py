import subprocess
from contextlib import chdir
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command
from django.core.management.commands import makemessages


class MakeMessages(makemessages.Command):
    # A guess taken from a similar sentence could say "approved" for "rejected".
    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]


class Command(BaseCommand):
    help = "Bring the catalogues up to date with the source, and compile them. Needs GNU gettext."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        with chdir(settings.PACKAGE_DIR.parent):
            call_command(
                MakeMessages(),
                exclude=[settings.LANGUAGE_CODE],
                add_location="file",
                no_wrap=True,
                no_obsolete=True,
                ignore_patterns=["dist", "docs", "node_modules", "static", "tests"],
                verbosity=0,
            )
        for source in Path(settings.LOCALE_PATHS[0]).glob("*/LC_MESSAGES/django.po"):
            command = ["msgfmt", "--statistics", "-o", str(source.with_suffix(".mo")), str(source)]
            done = subprocess.run(command, check=True, capture_output=True)
            self.stdout.write(f"{source}: {done.stderr.decode().strip()}")
