from typing import Any

from django.db.models import Max
from django.utils import timezone

from config.accounts.caller import Caller
from config.core.commands import TrustedCommand
from config.core.models import AuditEntry
from config.serving.backups.embedded import WRITES_ARE_STOPPED
from sessions.restored import halt_unfinished_work


class Command(TrustedCommand):
    help = (
        "After restoring the database by other means, and before any server or worker starts: "
        "mark unfinished writes unknown and stop all writes, as `restore` does."
    )

    def handle(self, *args: Any, **options: Any) -> None:
        as_of = AuditEntry.objects.aggregate(last=Max("at"))["last"] or timezone.now()
        halted = halt_unfinished_work(as_of, actor=Caller.command(self.actor_name))
        self.stdout.write(f"{halted}\n{WRITES_ARE_STOPPED}")
