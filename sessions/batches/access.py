"""Who sees a batch: its requester all of it, and approvers the rows that are put to them."""

import uuid

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core.errors import NotFound
from sessions.approvals.visibility import calls_within_token, visible_approvals
from sessions.models import Batch, ToolCall


def visible_rows(batch: Batch, person: Caller) -> QuerySet[ToolCall]:
    is_own = batch.call.requester_id == person.id
    own = ToolCall.objects.filter(calls_within_token(person))
    return (own if is_own else visible_approvals(person)).filter(batch=batch)


def visible_batch(batch_id: uuid.UUID, person: Caller) -> Batch:
    batch = Batch.objects.select_related("call").filter(pk=batch_id).first()
    if batch is None or not visible_rows(batch, person).exists():
        raise NotFound(_("You have no batch with this id."))
    return batch
