"""The list of review requests, and the page on which one is decided."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Case, QuerySet, When
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents import reviews
from agents.admin.plan_form import plan_in_words
from agents.admin.snapshots import going_live_context, snapshot_context
from agents.candidates import GrayPlan
from agents.checks import publishing_problems
from agents.diff import definition_as_text
from agents.drafts import snapshot_draft
from agents.models import Agent, ReviewRequest
from agents.rules.schemas import schema_fields
from config.accounts.caller import Caller
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.markup import Tone, badge
from config.core.errors import Conflict, Invalid
from config.core.invisible import spell_out_invisible
from mcp_servers.admin.tools import effect_badge
from mcp_servers.models import Tool, definition_hash

Kind, State = ReviewRequest.Kind, ReviewRequest.State

MAX_AGENTS_NAMED = 20
_TONES: dict[str, Tone] = {State.PENDING: "warn", State.APPROVED: "good", State.REJECTED: "bad"}


class RejectForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        max_length=2000,
        error_messages={"required": _("Say why you reject it.")},
        help_text=_("The person who asked will see it."),
        widget=UnfoldAdminTextInputWidget,
    )


@admin.register(ReviewRequest)
class ReviewRequestAdmin(ReadOnlyAdmin):
    list_display = ("subject", "kind", "standing", "note", "requested_by", "requested_at")
    list_filter = ("state", "kind")
    search_fields = ("agent__name", "agent__slug", "tool__name", "requested_by__username", "note")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ReviewRequest]:
        rows = super().get_queryset(request).select_related("agent", "tool__server", "requested_by")
        return rows.defer("content", "agent__prompt", "agent__standing_notes")

    def get_ordering(self, request: HttpRequest) -> Any:
        return [Case(When(state=State.PENDING, then=0), default=1).asc(), "-pk"]

    def get_urls(self) -> list[Any]:
        actions = (self.row_action(view.__name__, view) for view in (approve, reject, withdraw))
        return [*actions, *super().get_urls()]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if request.method == "POST" or not self.has_view_permission(request):
            raise PermissionDenied
        review = self.get_object(request, object_id)
        if review is None:
            raise Http404
        return _page(request, review, RejectForm())

    @admin.display(description=_("agent or tool"))
    def subject(self, review: ReviewRequest) -> str:
        return review.agent.name_and_slug if review.agent else str(review.tool)

    @admin.display(description=_("state"))
    def standing(self, review: ReviewRequest) -> str:
        return _state_badge(review)


def approve(request: HttpRequest, review: ReviewRequest) -> HttpResponse:
    try:
        seen = forms.IntegerField(required=False).clean(request.POST.get("compared_with"))
    except forms.ValidationError:
        seen = 0  # No version has this number, so the reviewer is asked to look again.
    done = _("Approved. It has taken effect.")
    return _decide(request, review, reviews.approve_request, done, compared_with=seen)


def reject(request: HttpRequest, review: ReviewRequest) -> HttpResponse:
    reviews.require_reviewer(review, Caller.of(request.user))
    form = RejectForm(request.POST)
    if not form.is_valid():
        return _page(request, review, form)
    done = _("Rejected. Nothing has changed.")
    return _decide(request, review, reviews.reject_request, done, **form.cleaned_data)


def withdraw(request: HttpRequest, review: ReviewRequest) -> HttpResponse:
    return _decide(request, review, reviews.withdraw_request, _("Your request is withdrawn."))


def _decide(
    request: HttpRequest, review: ReviewRequest, decide: Any, done: Any, **options: Any
) -> HttpResponse:
    try:
        decide(review.pk, actor=Caller.of(request.user), **options)
    except (Conflict, Invalid) as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, done)
    return redirect(page_of(review))


def _state_badge(review: ReviewRequest) -> str:
    return badge(review.get_state_display(), _TONES.get(review.state, "plain"))


def _page(request: HttpRequest, review: ReviewRequest, form: RejectForm) -> HttpResponse:
    caller = Caller.of(request.user)
    context = {
        "opts": review._meta,
        "original": review,
        "title": f"{review} ({review.agent.slug})" if review.agent else str(review),
        "review": review,
        "state": _state_badge(review),
        "is_pending": review.state == State.PENDING,
        "may_review": reviews.may_review(review, caller),
        "is_own": review.requested_by_id == caller.id,
        "form": form,
    }
    if review.agent:
        context |= _of_agent(request, review, review.agent)
    elif review.tool:
        context |= _of_tool(review, review.tool)
    return render_page(request, "agents/reviews/request.html", context)


def _of_agent(request: HttpRequest, review: ReviewRequest, agent: Agent) -> dict[str, Any]:
    frozen = review.snapshot
    context = {"agent": agent, **snapshot_context(frozen)}
    if review.gray:
        context["plan_facts"] = list(plan_in_words(GrayPlan.model_validate(review.gray)))
    if review.state != State.PENDING:
        return context
    is_publish = review.kind == Kind.PUBLISH
    return {
        **context,
        **going_live_context(request, agent, frozen, _("The request")),
        "problems": publishing_problems(frozen, agent.slug) if is_publish else [],
        "draft_has_moved": is_publish and snapshot_draft(agent).digest != frozen.digest,
    }


def _of_tool(review: ReviewRequest, tool: Tool) -> dict[str, Any]:
    users = Agent.objects.filter(current_version__tools=tool)
    changed = _("The server has changed this tool since the request was made.")
    is_stale = (
        review.state == State.PENDING and definition_hash(**review.content) != tool.accepted_hash
    )
    return {
        "tool": tool,
        "effect": effect_badge(tool),
        "description": spell_out_invisible(review.content["description"]),
        "arguments": spell_out_invisible(", ".join(schema_fields(review.content["input_schema"]))),
        "definition": spell_out_invisible(definition_as_text(**review.content)),
        "live_agents": users.only("name")[:MAX_AGENTS_NAMED],
        "more_agents": max(users.count() - MAX_AGENTS_NAMED, 0),
        "problems": [changed] if is_stale else [],
    }
