"""“Who can do what, and why?”: by person and by agent, on a page and as a file."""

import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.access.survey import Line, Right, Survey, callers_among
from agents.models import Agent
from agents.models.owned import is_editor
from config.accounts.caller import Caller, present_caller
from config.accounts.models import User
from config.accounts.roles import AUDITORS
from config.core import audit
from config.core.console.base import render_page
from config.core.console.downloads import download
from config.core.console.pages import console_page
from sessions.csv_files import write_csv_lines
from sessions.register.spreadsheets import moment

PEOPLE_PER_PAGE = 50
HEADINGS = ["person", "right", "name", "detail", "why", "until"]


class Search(forms.Form):
    q = forms.CharField(required=False, max_length=200)

    def people(self) -> QuerySet[User]:
        """By a part of their name, or by a group's whole name."""
        active = User.objects.filter(is_active=True).order_by("username")
        if not self.is_valid():
            return active.none()
        if not (words := self.cleaned_data["q"]):
            return active
        found = Q(pk__in=User.objects.filter(groups__name__iexact=words))
        for name in ("username", "first_name", "last_name"):
            found |= Q(**{f"{name}__icontains": words})
        return active.filter(found)


@console_page("access/", "access")
def overview(request: HttpRequest) -> Any:
    """Auditors see everyone. Others see the agents that they own."""
    viewer, stamp = present_caller(request.user.pk)
    survey, sees_all = Survey(stamp), viewer.has_role(AUDITORS)
    people = Search(request.GET).people()
    if "export" in request.GET:
        _require(sees_all)
        return _export(request, callers_among(people), survey.of_person, "everyone")
    agents = [a for a in survey.agents if sees_all or is_editor(viewer, a.owner_id, a.owner_group)]
    context: dict[str, Any] = {"agents": agents, "sees_all": sees_all}
    if sees_all:
        page = Paginator(people, PEOPLE_PER_PAGE).get_page(request.GET.get("page"))
        shown = callers_among(User.objects.filter(pk__in=[person.pk for person in page]))
        rows = [(person, _names_by_right(survey.of_person(person))) for person in shown]
        context |= {"page": page, "rows": rows, "rights": Right.labels}
    return _render(request, "overview", context)


@console_page("access/people/<int:user_id>/", "access_of_person")
def of_person(request: HttpRequest, user_id: int) -> Any:
    viewer, stamp = present_caller(request.user.pk)
    _require(viewer.has_role(AUDITORS))
    person, survey = Caller.of(get_object_or_404(User, pk=user_id)), Survey(stamp)
    if "export" in request.GET:
        return _export(request, [person], survey.of_person, person.username)
    return _render(request, "person", {"person": person, "lines": list(survey.of_person(person))})


@console_page("access/agents/<slug:slug>/", "access_of_agent")
def of_agent(request: HttpRequest, slug: str) -> Any:
    viewer, stamp = present_caller(request.user.pk)
    row, survey = get_object_or_404(Agent, slug=slug), Survey(stamp)
    sees_all = viewer.has_role(AUDITORS)
    _require(sees_all or row.can_be_edited_by(viewer))
    agent = next((each for each in survey.agents if each.slug == slug), None)
    if agent is None:
        raise Http404
    admitted = list(filter(agent.admits, callers_among(Search(request.GET).people())))
    if "export" in request.GET:
        return _export(request, admitted, lambda each: survey.through_agent(agent, each), slug)
    page = Paginator(admitted, PEOPLE_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "agent": row,
        "tools": survey.tools_of(agent),
        "page": page,
        "rows": [(person, survey.through_agent(agent, person)) for person in page],
        "sees_all": sees_all,
    }
    return _render(request, "agent", context)


def _require(is_allowed: bool) -> None:
    if not is_allowed:
        raise PermissionDenied


def _render(request: HttpRequest, name: str, context: dict[str, Any]) -> Any:
    return render_page(
        request, f"access/who/{name}.html", {"title": _("Who can do what"), **context}
    )


def _names_by_right(lines: Iterable[Line]) -> list[list[str]]:
    names: dict[Right, set[str]] = {right: set() for right in Right}
    for line in lines:
        names[line.right].add(line.name)
    return [sorted(each) for each in names.values()]


def _export(
    request: Any, people: list[Caller], lines_of: Callable[[Caller], Iterable[Line]], of: str
) -> Any:
    zone = timezone.get_current_timezone()
    file = tempfile.TemporaryFile()  # noqa: SIM115  (the response closes it)
    rows = (
        [person.username, right.value, name, detail, why, moment(until, zone)]
        for person in people
        for right, name, detail, why, until in lines_of(person)
    )
    write_csv_lines(file, HEADINGS, rows)
    details = {"of": of, "people": len(people)}
    audit.record("access.exported", request.user, actor=request.user.username, details=details)
    return download(file, name=f"access-{timezone.localdate()}.csv", content_type="text/csv")
