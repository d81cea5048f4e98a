"""Who may sign a call, and whether enough of them have."""

from django.db.models import Q, QuerySet, prefetch_related_objects
from django.utils import timezone

from agents.rules.quorum import counts_for, places_left
from config.accounts.caller import Caller
from config.accounts.models import Scope, User
from sessions.models import ApproverGroup, Signature, ToolCall


def may_sign(call: ToolCall, person: Caller) -> bool:
    """With no approver group the requester confirms. With one, the requester never counts."""
    needed = call.decision.demand.signers
    if not person.may_approve or could_act_as_requester(call, person):
        return False
    if not needed or person.id == call.requester_id:
        return not needed and person.id == call.requester_id
    waited = call.minutes_waited(timezone.now())
    return any(counts_for(signers, person.groups, waited_minutes=waited) for signers in needed)


def could_act_as_requester(call: ToolCall, person: Caller) -> bool:
    """Whether they had issued a token of the service account that asked."""
    return any(person.id in signers.get("without", ()) for signers in call.signers)


def possible_signers(call: ToolCall) -> list[User]:
    names = [name for s in call.decision.demand.signers for name in (s.group, s.escalate_to)]
    people = User.objects.approvers().filter(
        Q(groups__name__in=names) if names else Q(pk=call.requester_id)
    )
    candidates = people.distinct().order_by("username").prefetch_related("groups")
    return [user for user in candidates if may_sign(call, Caller.of(user))]


def standing_approvers(call: ToolCall) -> list[Caller]:
    """Those who have approved and, with the rights that they hold now, still may."""
    prefetch_related_objects([call], "signatures__user__groups")
    callers = [Caller.of(signed.user) for signed in call.signatures.all() if signed.approves]
    return [caller for caller in callers if may_sign(call, caller)]


def still_missing(call: ToolCall, approvers: list[Caller]) -> int:
    """How many more signatures the call needs."""
    needed = call.decision.demand.signers
    if not needed:
        return 0 if approvers else 1
    people = {approver.id or 0: approver.groups for approver in approvers}
    return places_left(needed, people, waited_minutes=call.minutes_waited(timezone.now()))


def visible_approvals(person: Caller) -> QuerySet[ToolCall]:
    """A person's own requests, those put to their groups, and those that they signed."""
    put_to_them = ApproverGroup.objects.filter(name__in=person.groups, opens_at__lte=timezone.now())
    signed = Signature.objects.filter(user=person.id)
    visible = Q(requester=person.id)
    if not person.is_service_account and person.has_scope(Scope.APPROVE, Scope.READ):
        visible |= Q(pk__in=put_to_them.values("call")) | Q(pk__in=signed.values("call"))
        if person.is_superuser:  # In case nobody is left who could record the outcome.
            visible |= Q(state=ToolCall.State.UNKNOWN) | Q(recorded_by=person.id)
    return ToolCall.objects.filter(visible, calls_within_token(person), asked_at__isnull=False)


def calls_within_token(person: Caller) -> Q:
    """A sub-agent's calls go by the agent that the requester talks to."""
    if not (direct := person.within_token()):
        return Q()
    return (direct & Q(run__root=None)) | person.within_token("run__root__session__agent")
