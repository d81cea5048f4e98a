"""The Release tab: where a candidate stands, how it compares, and what people can do about it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.plan_form import ChangePlanForm, plan_in_words
from agents.admin.tabs import Section, Tab
from agents.live import live_agent
from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.roles import AUDITORS, PUBLISHERS
from config.core import audit
from config.core.console.markup import Tone, badge
from config.core.errors import Conflict, Invalid
from config.core.installation import read_live_stamp
from config.core.stored_text import in_english
from gray_release import releases
from gray_release.admin.figures import charts, table_rows
from gray_release.assignment import assign, explain
from gray_release.checking import judgement_of
from gray_release.comparison import compare, verdict_in_words
from gray_release.intervals import MIN_USERS
from gray_release.models import Release

RELEASES_PER_PAGE = 10
_TONES: dict[str, Tone] = {
    "promoted": "good",
    "better": "good",
    "rolled_back": "bad",
    "worse": "bad",
}


class PersonForm(forms.Form):
    user = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        error_messages={"invalid_choice": _("There is no such person.")},
        widget=UnfoldAdminTextInputWidget(
            {"aria-label": _("Username"), "placeholder": _("Username")}
        ),
    )


@agent_page("release", "release", tab=Tab(Section.PUBLISH, _("Release"), 20))
def latest_release(request: HttpRequest, agent: Agent) -> HttpResponse:
    return _page(request, agent, agent.releases.first())


@agent_page("release/<int:number>", "release_of")
def one_release(request: HttpRequest, agent: Agent, number: int) -> HttpResponse:
    """Buttons post here, so that none acts on a candidate that has replaced the one in view."""
    release = get_object_or_404(agent.releases, candidate__number=number)
    if request.method != "POST":
        return _page(request, agent, release)
    form = ChangePlanForm(request.POST, release.plan)
    try:
        done = _act(release, request.POST.get("action", ""), form, Caller.of(request.user))
    except Conflict as refusal:
        messages.error(request, refusal.message)
    else:
        if done is None:
            messages.error(request, _("The plan was not changed."))
            return _page(request, agent, release, form)
        messages.success(request, done)
    return redirect(reverse("admin:agents_agent_release_of", args=[agent.pk, number]))


def _act(release: Release, action: str, form: ChangePlanForm, actor: Caller) -> Any:
    """What to tell the person, or None if the form has errors."""
    if action in ("pause", "resume"):
        releases.set_paused(release.pk, action == "pause", actor=actor)
        return _("It is paused.") if action == "pause" else _("It takes steps again.")
    if action == "promote":
        releases.promote(release.pk, actor=actor, evidence=_as_it_stood(release))
        return _("Version %d is live for everyone.") % release.candidate.number
    if action == "abort":
        releases.abort(release.pk, actor=actor, evidence=_as_it_stood(release))
        return _("Everyone gets version %d again.") % release.stable.number
    if action != "change":
        raise Invalid(str(_("There is no such action.")), field="action")
    actor.require_role(PUBLISHERS)
    if form.is_valid():
        try:
            releases.change_plan(release.pk, form.given(), actor=actor)
        except Invalid as refusal:
            form.refuse(refusal)
    return None if form.errors else _("The plan is saved.")


@in_english()  # It is stored.
def _as_it_stood(release: Release) -> list[str]:
    return [verdict_in_words(release, judgement_of(release))]


def _page(
    request: HttpRequest, agent: Agent, release: Release | None, form: ChangePlanForm | None = None
) -> HttpResponse:
    rows = agent.releases.select_related("candidate", "stable")
    others = rows.defer("candidate__content", "stable__content").exclude(
        pk=release.pk if release else 0
    )
    page = Paginator(others, RELEASES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "title": _("Release"),
        "page": page,
        "system": audit.SYSTEM,
        "others": [(each, _state(each)) for each in page],
        **_who_gets_what(request, agent),
    }
    if release:
        context |= _of_release(release, Caller.of(request.user), form)
    return render_agent_page(request, agent, "releases/release.html", context)


def _state(release: Release) -> str:
    if release.is_paused and not release.ended_at:
        return badge(_("Paused"), "warn")
    return badge(release.get_status_display(), _TONES.get(release.status, "plain"))


def _final_share(release: Release) -> Any:
    words = {
        "promoted": _("Everyone, on promotion (%d%% before)"),
        "rolled_back": _("Nobody, on rollback (%d%% before)"),
    }
    return words[release.status] % release.plan.percent if release.ended_at else None


def _of_release(release: Release, caller: Caller, form: ChangePlanForm | None) -> dict[str, Any]:
    plan, judgement, comparison = release.plan, judgement_of(release), compare(release)
    is_publisher, is_editor = caller.has_role(PUBLISHERS), release.agent.can_be_edited_by(caller)
    return {
        "release": release,
        "release_state": _state(release),
        "kind": plan.kind,
        "percent": plan.percent,
        "stages": sorted({plan.percent, *plan.steps}) if plan.kind == "canary" else [],
        "plan_facts": list(plan_in_words(plan, share=_final_share(release))),
        "plan_form": form or ChangePlanForm(None, plan),
        "may_steer": is_publisher,
        "may_abort": is_publisher or is_editor,
        "may_see_runs": is_publisher or is_editor or caller.has_role(AUDITORS),
        "judgement": judgement,
        "verdict": verdict_in_words(release, judgement),
        "verdict_tone": _TONES.get(judgement.verdict, "plain"),
        "comparison": comparison,
        "has_runs": comparison.stable.runs or comparison.candidate.runs,
        "rows": list(table_rows(comparison)),
        "charts": list(charts(comparison)),
        "min_users": MIN_USERS,
    }


def _who_gets_what(request: HttpRequest, agent: Agent) -> dict[str, Any]:
    form, stamp = PersonForm(request.GET if "user" in request.GET else None), read_live_stamp()
    live = live_agent(stamp, agent.slug)
    if not (form.is_valid() and live and live.version):
        return {"person_form": form}
    assignment = assign(live, person := Caller.of(form.cleaned_data["user"]), stamp)
    return {
        "person_form": form,
        "person": person,
        "assignment": assignment,
        "why": explain(assignment, person),
        "is_admitted": live.admits(person),
    }
