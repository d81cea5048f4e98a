from typing import Any

from django.core.management import CommandError

from config.core.audit import BrokenChain, verify_chain
from config.core.commands import TrustedCommand


class Command(TrustedCommand):
    help = "Check the audit log, and name the first altered or missing entry."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            head = verify_chain()
        except BrokenChain as error:
            raise CommandError(f"The audit chain is broken. {error}") from None
        self.stdout.write(f"The audit chain is whole: {head.length} entries.")
        self.stdout.write(f"Last hash: {head.last_hash or '-'}")
