"""The comparison with the live version, on the publish page and on a review's."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from agents.admin.snapshots import review_section
from agents.checks import blocking_problems
from agents.drafts import snapshot_draft
from agents.models import Agent, ReviewRequest
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.errors import Conflict, Forbidden, Invalid
from evolution.access import may_evaluate, require_evaluator
from evolution.admin.frame import quality_page
from evolution.comparing import against_live
from evolution.comparing.pairs import read_pairs, totals_by_tier
from evolution.models import EvalCase


@review_section("evolution/comparison/section.html")
def section(request: HttpRequest, agent: Agent, snapshot: Snapshot) -> dict[str, Any] | None:
    if not agent.eval_cases.exists() or blocking_problems(snapshot):
        return None
    viewer, found = Caller.of(request.user), against_live.Comparison(agent, snapshot)
    usual, offers = against_live.default_tiers(agent), []
    if may_evaluate(agent, viewer):
        if any(found.missing(usual)):
            offers.append(("", _("Run the missing evaluations"), usual))
        extended = EvalCase.Tier.EXTENDED
        if extended not in usual and any(found.missing([extended])):
            offers.append(("yes", _("Run the extended tier too"), EvalCase.Tier.values))
    totals = totals_by_tier(found.pairs)
    return {
        "agent": agent,
        "digest": snapshot.digest,
        "why_not": against_live.why_not_compared(found),
        "totals": totals if any(row.pairs for row in totals) else [],
        "pairs": read_pairs(agent, found.pairs, viewer),
        "under_way": found.under_way(),
        "offers": [(all_, text, found.cost_of_missing(t, viewer)) for all_, text, t in offers],
    }


def _snapshot_with(agent: Agent, digest: str) -> Snapshot:
    waiting = agent.review_requests.filter(state=ReviewRequest.State.PENDING)
    for snapshot in snapshot_draft(agent), *(each.snapshot for each in waiting):
        if snapshot.digest == digest:
            return snapshot
    raise Conflict(_("The draft changed after you opened this page. Review it again."))


@quality_page("comparison", "comparison")
@require_http_methods(["GET", "POST"])
def compare(request: HttpRequest, agent: Agent) -> HttpResponse:
    """A GET has the page reload once none of the evaluations that it names is under way."""
    if request.method == "GET":
        waiting = agent.evaluations.filter(due_at__isnull=False).values_list("pk", flat=True)
        is_over = set(map(str, waiting)).isdisjoint(request.GET.getlist("evaluation"))
        return HttpResponse(status=204, headers={"HX-Refresh": "true"} if is_over else {})
    require_evaluator(agent, actor := Caller.of(request.user))
    tiers = EvalCase.Tier.values if request.POST.get("all") else against_live.default_tiers(agent)
    try:
        snapshot = _snapshot_with(agent, request.POST.get("digest", ""))
        against_live.start_missing(agent, snapshot, tiers, actor=actor)
    except (Conflict, Forbidden, Invalid) as refusal:
        messages.error(request, refusal.message)
    back = request.POST.get("back", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return redirect(back if is_ours else page_of(agent, "publish"))
