"""The list of cases, their form, and the ways in which they arrive."""

import io
from collections.abc import Sequence

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.checking import validate
from config.core.console.base import page_of
from config.core.console.downloads import download
from config.core.console.history import show_event
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from config.core.forms import posted
from config.core.versioned import lock_rows
from evolution.access import (
    may_keep_cases,
    may_read_hidden,
    record_reading,
    require_case_keeper,
    visible_cases,
)
from evolution.admin.case_forms import CaseForm, CheckForms, ImportForm, SamplingForm
from evolution.admin.frame import quality_page
from evolution.datasets.importing import JSON_LINES, export_cases, import_cases
from evolution.datasets.keeping import (
    Added,
    CaseChange,
    add_cases,
    case_of,
    change_case,
    delete_case,
    revision_of,
    totals_of,
)
from evolution.datasets.lines import CaseLine
from evolution.datasets.sampling import sample_now
from evolution.datasets.typed_checks import as_typed
from evolution.evaluation.checks import in_words
from evolution.evaluation.shapes import Check
from evolution.models import EvalCase, EvalSettings, SampledTraffic

Tier = EvalCase.Tier
PER_PAGE = 50


@quality_page("cases", "cases", tab=Tab(Section.TEST, _("Test cases"), 20))
def cases(request: HttpRequest, agent: Agent) -> HttpResponse:
    viewer, totals = Caller.of(request.user), totals_of(agent)
    rows = visible_cases(agent, viewer).select_related("source_run").order_by("-pk")
    unseen = totals.core + totals.extended - rows.exclude(tier=Tier.HIDDEN).count()
    if (tier := request.GET.get("tier")) in Tier.values:
        rows = rows.filter(tier=tier)
    page = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    record_reading(agent, viewer, [case.source_run for case in page], "cases")
    context = {
        "title": _("Cases"),
        "totals": totals,
        "page": page,
        "tier": tier,
        "unseen": unseen,
        "may_keep": may_keep_cases(agent, viewer),
        "may_read_hidden": may_read_hidden(agent, viewer),
    }
    return render_agent_page(request, agent, "evolution/cases.html", context)


def _report(request: HttpRequest, added: Added) -> None:
    message = _("Cases added: %(added)d.")
    if added.already_there:
        message = _("Cases added: %(added)d. There already: %(already_there)d.")
    messages.success(request, message % added.model_dump())


@quality_page("cases/new", "new_case")
def new_case(request: HttpRequest, agent: Agent) -> HttpResponse:
    require_case_keeper(agent, Caller.of(request.user))
    return _case_page(request, agent, None)


@quality_page("cases/<int:case_id>", "case")
def edit_case(request: HttpRequest, agent: Agent, case_id: int) -> HttpResponse:
    viewer = Caller.of(request.user)
    if request.method == "POST":
        require_case_keeper(agent, viewer)
    try:
        case = case_of(agent, case_id, viewer)
    except NotFound:
        raise Http404 from None
    record_reading(agent, viewer, [case.source_run], "cases")
    return _case_page(request, agent, case)


def _case_page(request: HttpRequest, agent: Agent, case: EvalCase | None) -> HttpResponse:
    actor, data = Caller.of(request.user), posted(request)
    content = case.content if case else None
    stored = content.checks if content else ()
    initial = {"tier": Tier.EXTENDED}
    form = CaseForm(data, initial=_values(case) if case else initial)
    if case and not may_read_hidden(agent, actor):
        form.fields["tier"].choices = Tier.choices[:2]  # type: ignore[attr-defined]
    rows = [as_typed(check)._asdict() for check in stored]
    checks = CheckForms(data, prefix="checks", initial=None if data else rows)
    is_stale = False
    if form.is_valid() and checks.is_valid():
        try:
            _save(request, agent, case, form, [row.check for row in checks if row.check])
        except (Conflict, Forbidden, Invalid, NotFound) as refusal:
            form.add_error(refusal.field if refusal.field in form.fields else None, refusal.message)
            if case and (is_stale := form.cleaned_data["revision"] != revision_of(case)):
                form.data = {**request.POST.dict(), "revision": revision_of(case)}
        else:
            return redirect(page_of(agent, "cases"))
    context = {
        "title": _("Case %d") % case.pk if case else _("New case"),
        "case": case,
        "stored": content,
        "stored_checks": [in_words(check) for check in stored],
        "recorded": [(c, exact_json.dumps(c.arguments)) for c in content.recorded]
        if content
        else [],
        "is_stale": is_stale,
        "form": form,
        "checks": checks,
        "tools": [row.tool.key for row in agent.tool_bindings.select_related("tool__server")],
        "may_keep": may_keep_cases(agent, actor),
    }
    return render_agent_page(request, agent, "evolution/case.html", context)


def _values(case: EvalCase) -> dict[str, str]:
    labels = {"tier": case.tier, "skill": case.skill, "intent": case.intent}
    return (
        case.content.model_dump(include={"input", "expected"})
        | labels
        | {"revision": revision_of(case)}
    )


def _save(
    request: HttpRequest,
    agent: Agent,
    case: EvalCase | None,
    form: CaseForm,
    checks: Sequence[Check],
) -> None:
    actor, values = Caller.of(request.user), {**form.cleaned_data, "checks": checks}
    if case:
        change_case(agent, case.pk, validate(CaseChange, values), actor=actor)
        messages.success(request, _("The case is saved."))
    else:
        del values["revision"]
        new = validate(CaseLine, values).as_case(Tier.EXTENDED, EvalCase.Origin.TYPED)
        _report(request, add_cases(agent, [new], actor=actor))


@quality_page("cases/<int:case_id>/delete", "delete_case")
@require_POST
def delete(request: HttpRequest, agent: Agent, case_id: int) -> HttpResponse:
    try:
        delete_case(agent, case_id, actor=Caller.of(request.user))
    except NotFound:
        raise Http404 from None
    messages.success(request, _("The case is deleted."))
    return redirect(page_of(agent, "cases"))


@quality_page("cases/import", "import_cases")
def import_file(request: HttpRequest, agent: Agent) -> HttpResponse:
    require_case_keeper(agent, actor := Caller.of(request.user))
    data, problems = posted(request), []
    form = ImportForm(data, initial={"tier": Tier.EXTENDED})
    if form.is_valid():
        tier = form.cleaned_data["tier"]
        try:
            _report(
                request, import_cases(agent, request.FILES.getlist("file"), tier=tier, actor=actor)
            )
        except Refusal as refusal:
            problems = refusal.message.split("\n")
        else:
            return redirect(page_of(agent, "cases"))
    context = {"title": _("Import cases"), "form": form, "problems": problems}
    return render_agent_page(request, agent, "evolution/import_cases.html", context)


@quality_page("cases/export", "export_cases")
def export(request: HttpRequest, agent: Agent) -> HttpResponse:
    lines = io.BytesIO(export_cases(agent, actor=Caller.of(request.user)))
    name = f"{agent.slug}-cases.jsonl"
    return download(lines, name=name, content_type=JSON_LINES)  # type: ignore[return-value]


@quality_page("cases/sampling", "sampling")
def sampling(request: HttpRequest, agent: Agent) -> HttpResponse:
    require_case_keeper(agent, actor := Caller.of(request.user))
    with transaction.atomic():
        if data := request.POST or None:
            lock_agent(agent.pk)
            lock_rows(EvalSettings.objects.filter(agent=agent))
        form = SamplingForm(data, instance=EvalSettings.of(agent))
        if form.is_valid() and form.has_changed():
            form.save()
    if not form.is_valid():
        last = SampledTraffic.objects.filter(agent=agent).first()
        context = {"title": _("Sampling"), "form": form, "last": last}
        return render_agent_page(request, agent, "evolution/sampling.html", context)
    messages.success(request, _("The sampling settings are saved."))
    if "now" in request.POST:
        try:
            messages.success(request, _("Cases added: %d.") % sample_now(agent, actor=actor))
        except Conflict as refusal:
            messages.error(request, refusal.message)
    return redirect(page_of(agent, "cases"))


show_event("cases.added", lambda told: _("Added test cases: %d") % sum(told["tiers"].values()))
