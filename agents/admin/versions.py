"""The Versions tab: one version's page, comparing two, rolling back and restoring."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.comparing import diff_context
from agents.admin.pages import agent_page, render_agent_page
from agents.admin.rollbacks import rollbacks_of
from agents.admin.snapshots import snapshot_context
from agents.admin.state import candidates_of
from agents.admin.tabs import Section, Tab
from agents.drafts import snapshot_draft
from agents.models import Agent, ReviewRequest
from agents.publishing import DraftChanged, why_review_is_needed
from agents.restoring import draft_once_restored, restore_version
from agents.reviews import roll_back_or_request
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core.console.base import page_of
from config.core.errors import Forbidden, Problems

VERSIONS_PER_PAGE = 25
DRAFT = "draft"


@agent_page("versions", "versions", tab=Tab(Section.PUBLISH, _("Versions"), 30))
def versions(request: HttpRequest, agent: Agent) -> HttpResponse:
    rows = Paginator(agent.versions.defer("content"), VERSIONS_PER_PAGE)
    page = rows.get_page(request.GET.get("page"))
    rollbacks = rollbacks_of(agent, [version.number for version in page])
    context = {
        **_rights(request, agent),
        **_choices(agent),
        "title": _("Versions"),
        "page": page,
        "rows": [(version, rollbacks.get(version.number)) for version in page],
    }
    return render_agent_page(request, agent, "agents/versions.html", context)


@agent_page("versions/compare", "compare")
def compare(request: HttpRequest, agent: Agent) -> HttpResponse:
    context = _choices(agent, request.GET.get("old"), request.GET.get("new"))
    old, new = (_snapshot_named(agent, context[side]) for side in ("old", "new"))
    context |= {**diff_context(old, new), "title": _("Compare versions")}
    return render_agent_page(request, agent, "agents/compare.html", context)


@agent_page("versions/<int:number>", "version")
def one_version(request: HttpRequest, agent: Agent, number: int) -> HttpResponse:
    version, live = get_object_or_404(agent.versions, number=number), agent.current_version
    snapshot, caller = version.snapshot, Caller.of(request.user)
    context = {
        **snapshot_context(snapshot),
        **_rights(request, agent),
        "title": _("Version %d") % number,
        "version": version,
        "rollback": rollbacks_of(agent, [number]).get(number),
    }
    if live and live != version:
        context |= diff_context(live.snapshot, snapshot, agent)
        context["why_review"] = why_review_is_needed(agent, snapshot, caller, is_rollback=True)
    return render_agent_page(request, agent, "agents/version.html", context)


@agent_page("versions/<int:number>/roll-back", "roll_back")
@require_POST
def roll_back(request: HttpRequest, agent: Agent, number: int) -> HttpResponse:
    version, caller = get_object_or_404(agent.versions, number=number), Caller.of(request.user)
    rollback, live = rollbacks_of(agent, [number]).get(number), agent.current_version
    if rollback and live and "confirmed" not in request.POST:
        caller.require_role(PUBLISHERS)
        context = {
            **diff_context(live.snapshot, version.snapshot, agent),
            "title": _("Make version %d live for everyone?") % number,
            "version": version,
            "rollback": rollback,
        }
        return render_agent_page(request, agent, "agents/make_live.html", context)
    outcome = roll_back_or_request(agent.pk, number, actor=caller)
    if isinstance(outcome, ReviewRequest):
        waits = _(
            "Not rolled back yet: a second person must review it. A stop switch acts at once."
        )
        messages.warning(request, waits)
        return redirect(page_of(outcome))
    if rollback:
        done = _("Version %d is live for everyone. The draft is as it was.")
    else:
        done = _("Version %d is live again. The draft is as it was.")
    messages.success(request, done % number)
    return redirect(page_of(agent, "versions"))


@agent_page("versions/<int:number>/restore", "restore")
def restore(request: HttpRequest, agent: Agent, number: int) -> HttpResponse:
    version, caller = get_object_or_404(agent.versions, number=number), Caller.of(request.user)
    if not agent.can_be_edited_by(caller):
        raise Forbidden(str(_("Only the agent's editors can restore a version into its draft.")))
    if request.method == "POST":
        seen = request.POST.get("draft_digest", "")
        try:
            restore_version(agent.pk, number, actor=caller, draft_digest=seen)
        except (DraftChanged, Problems) as refusal:
            messages.error(request, refusal.message)
            return redirect(request.path)
        done = _("The draft now holds version %d. What is live has not changed.")
        messages.success(request, done % number)
        return redirect(page_of(agent))
    draft = snapshot_draft(agent)
    context = {
        **diff_context(draft, draft_once_restored(version)),
        "title": _("Restore version %d into the draft") % number,
        "version": version,
        "draft_digest": draft.digest,
        "saved_as": agent.versions.filter(digest=draft.digest).first(),
    }
    return render_agent_page(request, agent, "agents/restore.html", context)


def _rights(request: HttpRequest, agent: Agent) -> dict[str, object]:
    """For `agents/version_actions.html`."""
    caller = Caller.of(request.user)
    return {
        "can_publish": caller.has_role(PUBLISHERS),
        "can_edit": agent.can_be_edited_by(caller),
        "running": candidates_of([agent.pk]).get(agent.pk),
    }


def _choices(agent: Agent, old: str | None = None, new: str | None = None) -> dict:
    """For the form that compares. Unless told otherwise: the live version with the draft."""
    live = str(agent.current_version.number) if agent.current_version else DRAFT
    choices = {DRAFT: str(_("The draft"))}
    for number in map(str, agent.versions.values_list("number", flat=True)):
        choices[number] = _("v%s (live)") % number if number == live else f"v{number}"
    old, new = old or live, new or DRAFT
    if old not in choices or new not in choices:
        raise Http404
    return {"choices": choices.items(), "old": old, "new": new}


def _snapshot_named(agent: Agent, name: str) -> Snapshot:
    return snapshot_draft(agent) if name == DRAFT else agent.versions.get(number=name).snapshot
