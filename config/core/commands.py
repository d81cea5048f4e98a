from typing import Any

from django.core.management import BaseCommand, CommandError

from config.core.edits import acting_as
from config.core.errors import Refusal
from config.core.setup import prepare_database


class PlainCommand(BaseCommand):
    """Its help shows its own options only. Those of Django still work."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }


class TrustedCommand(PlainCommand):
    """Runs on an up-to-date database, is audited under its own name, and refuses in plain words."""

    @property
    def actor_name(self) -> str:
        return f"(command {type(self).__module__.rpartition('.')[2]})"

    def prepare(self) -> None:
        prepare_database()

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.prepare()
        try:
            with acting_as(self.actor_name):
                return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
