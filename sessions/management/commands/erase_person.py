from typing import Any

from django.core.management import CommandError, CommandParser

from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from sessions.privacy.erasing import erase_person, preview_erasure
from sessions.privacy.names import person_named


class Command(TrustedCommand):
    help = "Erase one person's data for good. Without --yes, only show what would go."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the username")
        parser.add_argument("--yes", action="store_true", help="really erase")

    def handle(self, *args: Any, **options: Any) -> None:
        person, actor = person_named(options["user"]), Caller.command(self.actor_name)
        preview = preview_erasure(person, actor=actor)
        for title, rows in (("To remove:", preview.removed), ("To keep:", preview.kept)):
            self.stdout.write("\n".join([title, *(f"  {label}: {n}" for label, n in rows)]))
        if preview.agents_owned:
            self.stdout.write(f"Agents that need a new owner: {', '.join(preview.agents_owned)}")
        if short := preview.short_quorums:
            self.stdout.write("\n  ".join(["Too few people would be left to sign:", *short]))
        if not options["yes"]:
            raise CommandError(preview.obstacle or "Nothing was erased. Add --yes to erase.")
        pseudonym = erase_person(person, actor=actor)
        self.stdout.write(f"Erased. The record now calls this person {pseudonym}.")
