from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agents.bundles.exporting import export_bundle
from agents.bundles.folders import write_folder
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.commands import TrustedCommand


class Command(TrustedCommand):
    help = "Write an agent's draft, or one of its versions, into a folder as a bundle."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("folder", metavar="DIR", type=Path)
        parser.add_argument(
            "--from-version", type=int, metavar="N", help="export this version, not the draft"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        slug, folder = options["slug"], options["folder"]
        agent = Agent.objects.filter(slug=slug).first()
        if agent is None:
            raise CommandError(f"There is no agent “{slug}”.")
        actor = Caller.command(self.actor_name)
        files = export_bundle(agent, actor=actor, version=options["from_version"])
        for name in write_folder(files, folder, slug=slug):
            self.stdout.write(f"Removed {name}, which is no longer part of the bundle.")
        self.stdout.write(f"Exported “{slug}” to {folder}.")
