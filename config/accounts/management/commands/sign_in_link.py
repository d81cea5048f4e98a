from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import transaction

from config.accounts.caller import Caller
from config.accounts.links import Purpose, create_link
from config.accounts.models import User
from config.accounts.second_factor.factors import reset_second_factor
from config.core.commands import TrustedCommand
from config.core.installation import absolute_url


class Command(TrustedCommand):
    help = "Print a link that signs a person in once, with no password and no provider."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user")
        parser.add_argument(
            "--reset-two-step", action="store_true", help="For a lost phone: ask for no more codes."
        )

    @transaction.atomic
    def handle(self, *args: Any, user: str, reset_two_step: bool, **options: Any) -> None:
        person = User.objects.filter(username=user, is_active=True).first()
        if person is None:
            raise CommandError(f"No active person is called “{user}”.")
        actor = Caller.command(self.actor_name)
        if reset_two_step:
            reset_second_factor(person, actor=actor)
        link = create_link(person, Purpose.SIGN_IN, actor=actor)
        self.stdout.write(absolute_url(link))
