"""Finding the run of a request that is sent again, so that a retry repeats no write.

OpenAI's SDKs retry after a time-out with no idempotency key. They only count their attempts.
"""

import hashlib
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from config.accounts.caller import Caller
from sessions.models import Run, ToolCall

REMEMBERED = timedelta(hours=1)
JUST_NOW = timedelta(seconds=15)
"""The SDKs wait at most 8 s between attempts."""


def fingerprint(body: bytes) -> str:
    """It is the id of the request's message."""
    return hashlib.sha256(body).hexdigest()


def first_attempt(message_id: str, caller: Caller) -> Run | None:
    """An older run that only read is not given: the first attempt may have been turned away,
    and that run be of an earlier, equal request, with an answer that is out of date."""
    now = timezone.now()
    of_run = Q(run=OuterRef("pk")) | Q(run__root=OuterRef("pk"))
    runs = Run.objects.filter(
        Q(status__in=Run.ACTIVE)
        | Q(stopped_at__gte=now - JUST_NOW)
        | Exists(ToolCall.objects.filter(of_run, is_write=True)),
        user=caller.id,
        message_id=message_id,
        started_at__gte=now - REMEMBERED,
    )
    return runs.select_related("version", "session").order_by("started_at").last()
