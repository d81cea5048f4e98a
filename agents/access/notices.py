"""E-mail about access: to those who can decide a request, and then to the person who asked."""

from django.db.models import Q

from agents.models import AccessRequest
from config.accounts.caller import Caller
from config.accounts.mail import email_person
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS, OPERATORS
from config.accounts.tokens import issuers_of
from config.core.installation import absolute_url


def deciders_of(request: AccessRequest) -> list[User]:
    """Administrators can decide anything, so they are named only where nobody else can."""
    askers = [request.requester_id, *issuers_of(request.requester_id)]
    others = User.objects.approvers().exclude(pk__in=askers)
    if request.tool_id:
        named = Q(groups__name=INTEGRATORS)
    else:
        group = request.subject.owner_group_id
        named = Q(pk=request.subject.owner_id) | Q(groups__in=[group] if group else [])
        named &= Q(is_superuser=True) | Q(pk__in=others.filter(groups__name=OPERATORS))
    people = others.filter(named).distinct().prefetch_related("groups")
    owners = [person for person in people if request.is_owned_by(Caller.of(person))]
    return owners or list(others.filter(is_superuser=True))


def tell_owners(request: AccessRequest) -> None:
    for person in deciders_of(request):
        _tell(person, request, f"/admin/agents/accessrequest/{request.pk}/change/")


def tell_requester(request: AccessRequest) -> None:
    _tell(request.requester, request, "/access/")


def _tell(person: User, request: AccessRequest, path: str) -> None:
    context = {"asked": request, "link": absolute_url(path)}
    email_person(f"access/{request.pk}/{request.state}", person, "access/notice.txt", context)
