"""Finding the run of a request that is sent again, so that a retry repeats no write.

OpenAI's SDKs retry after a time-out with no idempotency key. They only count their attempts.
"""

import hashlib
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import User
from sessions.engine.starting import NewMessage, SessionDeleted, Started, start_run
from sessions.models import Run, ToolCall
from sessions.organising import ONE_REQUEST

REMEMBERED = timedelta(hours=1)
JUST_NOW = timedelta(seconds=15)
"""The SDKs wait at most 8 s between attempts."""
SOONEST_RETRY = timedelta(seconds=0.3)
"""They wait at least 0.375 s, so a first attempt that is younger has not been overtaken."""
_OF_A_RETRY = f"{ONE_REQUEST}retry-"


def fingerprint(body: bytes) -> str:
    """It is the id of the request's message."""
    return hashlib.sha256(body).hexdigest()


@dataclass(frozen=True, slots=True)
class Attempt:
    """One attempt of an SDK at a request that has no idempotency key."""

    is_retry: bool
    arrived_at: datetime

    def new_session_key(self) -> str:
        return f"{_OF_A_RETRY if self.is_retry else ONE_REQUEST}{uuid.uuid4()}"

    def start(self, slug: str, message: NewMessage, *, caller: Caller, **options: Any) -> Started:
        """`start_run`, unless another attempt has started the run while this one was held up."""
        if not self.is_retry and timezone.now() - self.arrived_at < SOONEST_RETRY:
            return start_run(slug, message, caller=caller, **options)
        assert caller.id
        assert message.message_id
        with transaction.atomic():
            # One attempt at a time looks and starts.
            User.objects.select_for_update(no_key=True).values("pk").get(pk=caller.id)
            if found := self.run_of_another(message.message_id, caller):
                return found
            return start_run(slug, message, caller=caller, **options)

    def run_of_another(self, message_id: str, caller: Caller) -> Started | None:
        runs = Run.objects.filter(user=caller.id, message_id=message_id)
        if self.is_retry:
            runs = _worth_repeating(runs)
        else:  # Another first attempt is another request, however equal.
            runs = runs.filter(
                started_at__gte=self.arrived_at, session__key__startswith=_OF_A_RETRY
            )
        run = runs.select_related("version", "session").order_by("started_at").last()
        if run and run.session.deleted_at:
            raise SessionDeleted(_("This message was sent before, in a conversation now deleted."))
        return Started.of(run) if run else None


def _worth_repeating(runs: QuerySet[Run]) -> QuerySet[Run]:
    """An older run that only read is not given: the first attempt may have been turned away,
    and that run be of an earlier, equal request, with an answer that is out of date."""
    now = timezone.now()
    of_run = Q(run=OuterRef("pk")) | Q(run__root=OuterRef("pk"))
    return runs.filter(
        Q(status__in=Run.ACTIVE)
        | Q(stopped_at__gte=now - JUST_NOW)
        | Exists(ToolCall.objects.filter(of_run, is_write=True)),
        started_at__gte=now - REMEMBERED,
    )
