"""The Page tab, and the addresses that its designer calls."""

from typing import Annotated, Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe
from pydantic import Field

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.drafts import snapshot_draft
from agents.models import Agent, ObjectKind
from agents.pages.checks import problems_by_component
from agents.pages.components import MAX_COMPONENTS
from agents.pages.saving import Design, save_page
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.core.checking import parse_body
from config.core.errors import NotFound
from config.core.serializers import PreconditionFailed
from config.core.shapes import Frozen
from mcp_servers.models import Tool
from sessions.designer.arguments import inputs_of
from sessions.designer.merging import merge
from sessions.designer.samples import made_up_result, own_playground_result, places_in, read_sample
from sessions.designer.sketch import Schemas, Sketch, read_sketch
from sessions.pages.preview import preview_response


class _Check(Frozen):
    sketch: Sketch
    samples: Annotated[dict[str, str], Field(max_length=MAX_COMPONENTS)] = {}


class _Save(Frozen):
    sketch: Sketch
    opened: Sketch
    etag: str


def _schemas(draft: Snapshot) -> Schemas:
    delegated = Tool.objects.by_key(draft.delegated_tools).values()
    own = {pin.key: pin.input_schema for pin in draft.tools}
    return {tool.key: tool.input_schema for tool in delegated} | own


def _stored(design: Design) -> dict[str, Any]:
    return {"opened": Sketch.of(design).model_dump(), "etag": design.etag}


@agent_page("page", "page", tab=Tab(Section.BUILD, _("Page"), 40))
@require_safe
def designer(request: HttpRequest, agent: Agent) -> HttpResponse:
    draft = snapshot_draft(agent)
    own = {pin.key for pin in draft.tools}
    tools = [
        {"key": key, "is_own": key in own, "inputs": inputs_of(schema)}
        for key, schema in sorted(_schemas(draft).items())
    ]
    editable = agent.can_be_edited_by(Caller.of(request.user))
    given = {
        **_stored(Design(draft.page, draft.starter_prompts)),
        "tools": tools,
        "objectKinds": list(ObjectKind.objects.order_by("label").values_list("name", "label")),
        "editable": editable,
        "maxComponents": MAX_COMPONENTS,
        "csrfCookie": settings.CSRF_COOKIE_NAME,
    }
    room = {"is_fullwidth": "1", "is_nav_sidebar_enabled": False}
    context = {"title": _("Page"), "given": given, "editable": editable, **room}
    return render_agent_page(request, agent, "designer/designer.html", context)


@agent_page("page/check", "page_check")
@require_POST
def check(request: HttpRequest, agent: Agent) -> HttpResponse:
    """What is wrong with a sketch, and how the rest of it looks. Nothing is saved."""
    sent, draft = parse_body(_Check, request.body), snapshot_draft(agent)
    reading = read_sketch(sent.sketch, _schemas(draft))
    samples: dict[str, Any] = {}
    of_samples: dict[str, Any] = {}
    for tool, text in sent.samples.items():
        try:
            samples[tool] = read_sample(text)
            of_samples[tool] = {"places": places_in(samples[tool])}
        except ValueError as error:
            of_samples[tool] = {"fault": str(error)}
    page, prompts = reading.design.page, reading.starter_prompts
    preview = preview_response(request, agent, page, starter_prompts=prompts, samples=samples)
    places = {component.name: at for at, component in reading.sound.items()}
    problems = problems_by_component(draft.model_copy(update={"page": page}))
    answer = {
        "faults": reading.faults,
        "problems": [{"where": [places[name]], "message": text} for name, text in problems],
        "samples": of_samples,
        "preview": preview.content.decode(),
    }
    return JsonResponse(answer)


@agent_page("page/samples", "page_samples")
@require_safe
def samples(request: HttpRequest, agent: Agent) -> HttpResponse:
    key = request.GET.get("tool", "")
    if key not in snapshot_draft(agent).reachable_tools:
        raise NotFound(_("%s is not one of the agent's tools.") % key)
    playground = own_playground_result(agent, key, Caller.of(request.user))
    schema = made_up_result(Tool.objects.by_key([key])[key].output_schema)
    return JsonResponse({"playground": playground, "schema": schema})


@agent_page("page/save", "page_save")
@require_POST
def save(request: HttpRequest, agent: Agent) -> HttpResponse:
    caller = Caller.of(request.user)
    agent.require_editor(caller)  # Ahead of any fault of the sketch.
    sent, schemas = parse_body(_Save, request.body), _schemas(snapshot_draft(agent))
    reading = read_sketch(sent.sketch, schemas)
    if reading.faults:
        return JsonResponse({"faults": reading.faults}, status=400)
    page, prompts = reading.design.page, reading.starter_prompts
    try:
        saved = save_page(agent.pk, page, prompts, etag=sent.etag, actor=caller)
    except PreconditionFailed:
        agent.refresh_from_db()
        opened, theirs = read_sketch(sent.opened, schemas).design, Design.of(agent)
        merged = merge(opened, reading.design, theirs)
        notice = render_to_string("designer/stale.html", {"merged": merged})
        answer = {**_stored(theirs), "merged": merged.sketch.model_dump(), "notice": notice}
        return JsonResponse(answer, status=409)
    return JsonResponse(_stored(saved))
