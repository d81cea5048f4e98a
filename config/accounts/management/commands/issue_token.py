from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser
from django.db import models, transaction
from django.utils import timezone

from config.accounts.caller import Caller
from config.accounts.models import Scope, User
from config.accounts.tokens import issue_token
from config.core.commands import TrustedCommand

MAX_DAYS = 3650


class Command(TrustedCommand):
    help = "Print a new API token for a user. The user and the groups are created if needed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="the username")
        parser.add_argument(
            "--group",
            action="append",
            default=[],
            help="add the user to a group, or to a role such as operators",
        )
        parser.add_argument(
            "--scope", action="append", choices=Scope.values, help="give only this scope"
        )
        parser.add_argument("--agent", action="append", default=[], help="reach only this agent")
        parser.add_argument("--days", type=int, help="expire after so many days")

    @transaction.atomic
    def handle(self, *args: Any, **options: Any) -> None:
        days = options["days"]
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days is from 1 to {MAX_DAYS}.")
        username = User.normalize_username(options["user"])
        check_name(User, "username", username)
        user = User.objects.filter(username=username).first()
        if user is None:
            if alike := User.objects.filter(username__iexact=username).first():
                raise CommandError(f"There is already a user “{alike}”. Use that spelling.")
            user = User.objects.create_user(username)
            self._note(f"Added the user “{username}”. The home is {settings.HOME}")
        if not user.is_active:
            raise CommandError(f"{username} is deactivated, so a token would not work.")
        for name in options["group"]:
            check_name(Group, "name", name)
            group, is_new = Group.objects.get_or_create(name=name)
            user.groups.add(group)
            if is_new:
                self._note(f"Added the group “{name}”.")
        token = issue_token(
            user,
            actor=Caller.command(self.actor_name),
            scopes=options["scope"] or Scope.values,
            agents=options["agent"],
            expires_at=timezone.now() + timedelta(days=days) if days else None,
        )
        self.stdout.write(token)

    def _note(self, text: str) -> None:
        """So that a typo or the wrong home shows, while the output stays the token alone."""
        self.stderr.write(text, style_func=str)


def check_name(model: type[models.Model], field_name: str, name: str) -> None:
    field: Any = model._meta.get_field(field_name)
    try:
        field.clean(name, None)
    except ValidationError as error:
        raise CommandError(f"“{name}” cannot be used: {error.messages[0]}") from None
