"""Which approvals a person sees."""

import uuid
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import Scope
from config.core.errors import NotFound, Refusal
from sessions.models import ApproverGroup, Signature, ToolCall


def visible_approvals(person: Caller, *, all_of_them: bool = False) -> QuerySet[ToolCall]:
    """A person's own requests, those put to their groups, and those that they signed.

    Most callers narrow these to a few, which are then tested one by one. `all_of_them` gives the
    same calls, but starts from the person's past, which suits a list of it.
    """

    def named_by(rows: QuerySet[Any]) -> Q:
        if all_of_them:
            return Q(pk__in=rows.values("call"))
        return Q(Exists(rows.filter(call=OuterRef("pk"))))

    put_to_them = ApproverGroup.objects.filter(name__in=person.groups, opens_at__lte=timezone.now())
    signed = Signature.objects.filter(user=person.id)
    visible = Q(requester=person.id)
    if not person.is_service_account and person.has_scope(Scope.APPROVE, Scope.READ):
        visible |= named_by(put_to_them) | named_by(signed)
        if person.is_superuser:  # In case nobody is left who could record the outcome.
            visible |= Q(state=ToolCall.State.UNKNOWN) | Q(recorded_by=person.id)
    return ToolCall.objects.filter(visible, calls_within_token(person), asked_at__isnull=False)


def calls_within_token(person: Caller) -> Q:
    """A sub-agent's calls go by the agent that the requester talks to."""
    if not (direct := person.within_token()):
        return Q()
    return (direct & Q(run__root=None)) | person.within_token("run__root__session__agent")


def visible_approval(call_id: uuid.UUID, person: Caller) -> ToolCall:
    call = visible_approvals(person).filter(pk=call_id).first()
    if call is None:
        raise no_such_approval()
    return call


def no_such_approval() -> Refusal:
    return NotFound(_("You have no approval with this id."))
