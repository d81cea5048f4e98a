"""E-mail about access: to those who can decide a request, and then to the person who asked."""

from django.db.models import Q
from django.template.loader import render_to_string

from agents.models import AccessRequest
from config.accounts.caller import Caller
from config.accounts.language import writing_to
from config.accounts.models import User
from config.accounts.roles import INTEGRATORS, OPERATORS
from config.accounts.tokens import issuers_of
from config.core.installation import absolute_url
from config.core.notifications.outbox import queue_email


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
    if request.requester.is_active:
        _tell(request.requester, request, "/access/")


def _tell(person: User, request: AccessRequest, path: str) -> None:
    with writing_to(person):
        text = render_to_string("access/notice.txt", {"asked": request, "link": absolute_url(path)})
    subject, _newline, body = text.strip().partition("\n\n")
    key = f"access/{request.pk}/{request.state}"
    queue_email(key, person.email, subject=" ".join(subject.split()), body=body.strip())
