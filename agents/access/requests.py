"""Asking for access, and granting, declining, withdrawing and revoking it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.access.notices import tell_owners, tell_requester
from agents.access.offers import Offer, offer_of
from agents.business.live import values_of
from agents.models.access import MAX_REASON_LENGTH, AccessRequest, Topic
from agents.models.business import MAX_CODE_LENGTH
from config.accounts.caller import Caller
from config.accounts.models import ApiToken, Scope, User
from config.accounts.roles import AUDITORS, INTEGRATORS, OPERATORS
from config.accounts.tokens import issuers_of
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, TooManyRequests
from config.core.installation import read_live_stamp, renew_live_stamp
from config.core.text import tidy

State = AccessRequest.State

MAX_CODES = 100
MAX_PER_DAY = 30
MAX_DAYS = 366

_ALL = AccessRequest.objects.select_related(
    "requester", "agent__owner_group", "kind__owner_group", "tool__server"
).defer("agent__prompt", "agent__standing_notes", "tool__input_schema")


def own_requests(caller: Caller) -> QuerySet[AccessRequest]:
    return _ALL.filter(requester=caller.id)


def lately_answered(caller: Caller) -> QuerySet[AccessRequest]:
    """For the chat's first page, since not every site sends e-mail."""
    answered = own_requests(caller).filter(decided_at__gt=timezone.now() - timedelta(3))
    return answered.exclude(state=State.WITHDRAWN).order_by("-decided_at")[:3]


def requests_put_to(caller: Caller) -> QuerySet[AccessRequest]:
    """Those whose `is_owned_by` holds."""
    if caller.is_superuser:
        return _ALL.all()
    owned = Q(pk=None)
    if caller.has_role(OPERATORS):
        owned |= Q(agent__owner=caller.id) | Q(agent__owner_group__name__in=caller.groups)
        owned |= Q(kind__owner=caller.id) | Q(kind__owner_group__name__in=caller.groups)
    if caller.has_role(INTEGRATORS):
        owned |= Q(tool__isnull=False)
    return _ALL.filter(owned)


def waiting_for(caller: Caller) -> QuerySet[AccessRequest]:
    pending = requests_put_to(caller).filter(state=State.PENDING, requester__is_active=True)
    issued = ApiToken.objects.filter(issued_by=caller.id, user__is_service_account=True)
    return pending.exclude(requester=caller.id).exclude(requester__in=issued.values("user"))


def could_have_asked(request: AccessRequest, caller: Caller) -> bool:
    """Whoever issued a token of a service account could act as it."""
    return caller.id in (request.requester_id, *issuers_of(request.requester_id))


def visible_requests(caller: Caller) -> QuerySet[AccessRequest]:
    if not caller.has_scope(Scope.APPROVE, Scope.READ):
        return own_requests(caller)
    if caller.has_role(AUDITORS):
        return _ALL.all()
    return requests_put_to(caller) | own_requests(caller)


def visible_request(request_id: int, caller: Caller, *, lock: bool = False) -> AccessRequest:
    rows = visible_requests(caller).filter(pk=request_id)
    found = (rows.select_for_update(of=["self"]) if lock else rows).first()
    if found is None:
        raise NotFound(_("There is no such request for access."))
    return found


@transaction.atomic
def request_access(
    topic: str, name: str, *, reason: str, codes: Iterable[str] = (), actor: Caller
) -> AccessRequest:
    offer = offer_of(topic, name, actor, read_live_stamp())
    reason, codes = _words(reason), _codes_asked_for(offer, codes)
    # Locked, so that two requests sent at once cannot both be the first.
    person = User.objects.select_for_update(no_key=True).get(pk=actor.id or 0)
    earlier = person.access_requests
    subject = {f"{offer.topic}_id": offer.id}
    if any(each.codes == codes for each in earlier.filter(state=State.PENDING, **subject)):
        raise Conflict(_("You have asked for this already, and it waits for a decision."))
    if earlier.filter(requested_at__gt=timezone.now() - timedelta(1)).count() >= MAX_PER_DAY:
        raise TooManyRequests(_("You can make up to %d requests a day.") % MAX_PER_DAY)
    request = earlier.create(title=offer.title, codes=codes, reason=reason, **subject)
    _record("access.requested", request, actor, codes=codes, reason=reason)
    tell_owners(request)
    return request


@transaction.atomic
def grant_access(
    request_id: int,
    *,
    ends_at: datetime,
    codes: Sequence[str] | None = None,
    note: str = "",
    actor: Caller,
) -> AccessRequest:
    """`codes` may be fewer than were asked for. Without them, all of those that exist."""
    request = _to_decide(request_id, actor)
    if not request.requester.is_active:
        raise Conflict(_("%s has been deactivated.") % request.requester)
    if not timezone.now() < ends_at <= timezone.now() + timedelta(MAX_DAYS):
        raise Invalid(_("Choose an end within the next %d days.") % MAX_DAYS, field="ends_at")
    grantable = grantable_codes(request)
    chosen = grantable if codes is None else sorted({*codes})
    if (request.kind_id and not chosen) or not {*chosen} <= {*grantable}:
        raise Invalid(_("Choose among the active values that were asked for."), field="codes")
    request.ends_at, request.granted_codes = ends_at, chosen
    return _move(request, State.GRANTED, actor, _words(note, field="note", is_needed=False))


@transaction.atomic
def decline_access(request_id: int, *, reason: str, actor: Caller) -> AccessRequest:
    return _move(_to_decide(request_id, actor), State.DECLINED, actor, _words(reason))


@transaction.atomic
def revoke_access(request_id: int, *, reason: str, actor: Caller) -> AccessRequest:
    request = _owned(request_id, actor)
    if not request.is_in_force:
        raise Conflict(_("This access is not in force, so there is nothing to revoke."))
    return _move(request, State.REVOKED, actor, _words(reason))


@transaction.atomic
def withdraw_request(request_id: int, *, actor: Caller) -> AccessRequest:
    """It also gives up access that was granted."""
    request = visible_request(request_id, actor, lock=True)
    if request.requester_id != actor.id:
        raise Forbidden(_("Only the person who asked can withdraw a request."))
    if not (request.is_pending or request.is_in_force):
        raise Conflict(_("This request is closed already."))
    return _move(request, State.WITHDRAWN, actor, "")


def grantable_codes(request: AccessRequest) -> list[str]:
    active = values_of(request.kind).labels if request.kind else {}
    return [code for code in request.codes if code in active]


def _owned(request_id: int, actor: Caller) -> AccessRequest:
    request = visible_request(request_id, actor, lock=True)
    if not request.is_owned_by(actor):
        raise Forbidden(_("Only its owners decide who may use “%s”.") % request.title)
    actor.require_approver()
    return request


def _to_decide(request_id: int, actor: Caller) -> AccessRequest:
    request = _owned(request_id, actor)
    if could_have_asked(request, actor):
        raise Forbidden(_("Nobody decides their own request. Ask another owner."))
    if not request.is_pending:
        raise Conflict(_("This request is closed already."))
    return request


def _move(request: AccessRequest, state: str, actor: Caller, answer: str) -> AccessRequest:
    changes_access = State.GRANTED in (request.state, state)
    request.state, request.answer = state, answer
    request.decided_by, request.decided_at = actor.username, timezone.now()
    request.save()
    grant = {"codes": request.granted_codes, "ends_at": request.ends_at} if changes_access else {}
    _record(f"access.{state}", request, actor, reason=answer, **grant)
    if changes_access:
        renew_live_stamp()
    if request.requester_id != actor.id:
        tell_requester(request)
    return request


def _record(action: str, request: AccessRequest, actor: Caller, **details: object) -> None:
    about = {"person": request.requester.username, request.topic.value: request.subject_name}
    audit.record(action, request, actor=actor.username, details=about | details)


def _words(text: str, *, field: str = "reason", is_needed: bool = True) -> str:
    text = tidy(text)
    if is_needed and not text:
        raise Invalid(_("Give a reason."), field=field)
    if len(text) > MAX_REASON_LENGTH or "\0" in text:
        raise Invalid(
            _("Write plain text of up to %d characters.") % MAX_REASON_LENGTH, field=field
        )
    return text


def _codes_asked_for(offer: Offer, given: Iterable[str]) -> list[str]:
    codes = sorted({code.strip() for code in given} - {""})
    if offer.topic != Topic.KIND:
        problem = _("Only a request for values has codes.") if codes else ""
    elif not 0 < len(codes) <= MAX_CODES:
        problem = _("Ask for 1 to %d values.") % MAX_CODES
    elif not all(code.isprintable() and len(code) <= MAX_CODE_LENGTH for code in codes):
        problem = _("A code is one line of up to %d characters.") % MAX_CODE_LENGTH
    elif offer.values and (unknown := [code for code in codes if code not in offer.values.labels]):
        problem = _("These are not codes of this kind: %s.") % ", ".join(unknown[:10])
    else:
        problem = ""
    if problem:
        raise Invalid(problem, field="codes")
    return codes
