from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agents.bundles.files import read_files
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.knowledge.indexing import finish_indexing
from agents.models import Revision
from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from config.core.errors import Refusal


class Command(TrustedCommand):
    help = "Create an agent from a bundle, or make its draft equal to the bundle."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="DIR_OR_ZIP", type=Path)
        parser.add_argument("--publish", action="store_true", help="publish it as a new version")
        parser.add_argument(
            "--update-live",
            action="store_true",
            help="also change live values: addresses, keys, effects, time-outs and the audience",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            imported = import_bundle(
                read_bundle(read_files(options["source"])),
                actor=Caller.command(self.actor_name),
                publish=options["publish"],
                update_live=options["update_live"],
            )
        except Refusal as refusal:
            raise CommandError(f"Nothing was imported.\n{refusal.message}") from None
        for change in imported.changes or ["The draft already equals the bundle."]:
            self.stdout.write(change)
        for notice in imported.notices:
            self.stdout.write(f"Notice: {notice}")
        revisions = Revision.objects.filter(document__base__agent=imported.agent)
        finish_indexing(revisions)
        for revision in revisions.exclude(error=""):
            self.stderr.write(f"Not indexed: {revision}. {revision.error}")
        slug = imported.agent.slug
        if imported.version:
            self.stdout.write(f"Published “{slug}” as version {imported.version.number}.")
        else:
            self.stdout.write(f"The draft of “{slug}” is ready to publish.")
