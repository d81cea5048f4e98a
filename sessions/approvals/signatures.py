"""Who may sign a call, and whether enough of them have."""

from django.db.models import Q, prefetch_related_objects
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.rules.quorum import counts_for, places_left
from config.accounts.caller import Caller
from config.accounts.models import User
from sessions.models import ToolCall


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
    names = call.signing_groups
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


def why_not_eligible(call: ToolCall, actor: Caller) -> str:
    needed = call.decision.demand.signers
    if not needed:
        return _("Only the person who asked can decide this.")
    who = _(" and ").join(signers.phrase() for signers in needed)
    if actor.id == call.requester_id:
        return _("This needs %s, and the person who asked never counts.") % who
    if could_act_as_requester(call, actor):
        return (
            _("This needs %s. You issued a token of the account that asked, so you never count.")
            % who
        )
    return _("This needs %s.") % who
