"""The ways to start a new agent. A template or a description only fills in the form."""

from itertools import count
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from agents.models import Agent, LanguageModel
from agents.starters.copying import copy_agent
from agents.starters.describing import MAX_DESCRIPTION_LENGTH, propose_agent
from agents.starters.proposal import Proposal
from agents.starters.templates import TEMPLATES
from config.accounts.caller import Caller
from config.accounts.roles import OPERATORS
from config.core.console.base import page_of, render_page
from config.core.console.pages import console_page
from config.core.console.widgets import LongSelect
from config.core.errors import TooManyRequests, Unavailable
from config.core.forms import posted
from mcp_servers.models import Tool

_DESCRIBED = "described-agent"
"""In the browser's session: the last description, its model, and what came of it."""


class CopyForm(forms.Form):
    original = forms.ModelChoiceField(
        Agent.objects.only("name"),
        label=_("Agent to copy"),
        empty_label=_("Choose an agent"),
        widget=LongSelect,
    )
    name = forms.CharField(label=_("Name"), max_length=100, widget=UnfoldAdminTextInputWidget)
    slug = forms.CharField(
        label=_("Short name"),
        max_length=50,
        required=False,
        help_text=_("Part of its addresses, so it is final. Left empty, it is made from the name."),
        widget=UnfoldAdminTextInputWidget,
    )


class DescriptionForm(forms.Form):
    description = forms.CharField(
        label=_("What should it do?"),
        max_length=MAX_DESCRIPTION_LENGTH,
        help_text=_("Say who will use it, what it looks up, and what it may change."),
        widget=UnfoldAdminTextareaWidget({"rows": 7}),
    )
    model = forms.ModelChoiceField(
        LanguageModel.objects.all(),
        label=_("Model that writes the draft"),
        empty_label=None,
        help_text=_("It is sent your description, and the tools' names and descriptions."),
        widget=UnfoldAdminSelectWidget,
    )


def starting_values(request: HttpRequest) -> dict[str, Any]:
    """For the form of a new agent, if its address names a template or the last description."""
    start = request.GET.get("start")
    if start == "description" and (described := request.session.get(_DESCRIBED)):
        return {**_as_fields(Proposal(**described["proposal"])), "model": described["model"]}
    template = next((template for template in TEMPLATES if template.key == start), None)
    return _as_fields(template.proposal()) if template else {}


def _as_fields(proposal: Proposal) -> dict[str, Any]:
    return {
        "name": proposal.name,
        "slug": _free_slug(proposal.name),
        "description": proposal.description,
        "prompt": proposal.instructions,
        "starter_prompts": "\n".join(proposal.suggested_questions),
        "tools": [tool.pk for tool in Tool.objects.by_key(proposal.tools).values()],
    }


def _free_slug(name: str) -> str:
    stem = slugify(name)[:44] or "agent"
    taken = set(Agent.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    candidates = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(slug for slug in candidates if slug not in taken)


def _operator(request: HttpRequest) -> Caller:
    (caller := Caller.of(request.user)).require_role(OPERATORS)
    return caller


def _render(request: HttpRequest, way: str, **context: Any) -> HttpResponse:
    frame = {"opts": Agent._meta, "way": way, "has_models": LanguageModel.objects.exists()}
    return render_page(request, f"agents/starters/{way}.html", frame | context)


@console_page("agents/agent/add/template/", "agents_agent_templates")
def from_template(request: HttpRequest) -> HttpResponse:
    _operator(request)
    return _render(request, "template", templates=TEMPLATES)


@console_page("agents/agent/add/copy/", "agents_agent_copy")
def from_copy(request: HttpRequest) -> HttpResponse:
    caller = _operator(request)
    form = CopyForm(posted(request))
    if form.is_valid():
        original, name = form.cleaned_data["original"], form.cleaned_data["name"]
        slug = form.cleaned_data["slug"] or _free_slug(name)
        try:
            copy = copy_agent(original.pk, name=name, slug=slug, actor=caller)
        except ValidationError as error:
            for field, problems in error.message_dict.items():
                form.add_error(field if field in form.fields else None, ValidationError(problems))
        else:
            messages.success(request, _("This is your copy. So far, nobody else can use it."))
            return redirect(page_of(copy))
    return _render(request, "copy", form=form)


@console_page("agents/agent/add/description/", "agents_agent_describe")
def from_description(request: HttpRequest) -> HttpResponse:
    caller = _operator(request)
    form = DescriptionForm(posted(request), initial=request.session.get(_DESCRIBED))
    if form.is_valid():
        description, model = form.cleaned_data["description"], form.cleaned_data["model"]
        try:
            proposal, notes = propose_agent(description, model, actor=caller)
        except (Unavailable, TooManyRequests) as failure:
            form.add_error(None, _("%s What you typed is kept: try again.") % failure.message)
        else:
            typed = {"description": description, "model": model.pk}
            request.session[_DESCRIBED] = {**typed, "proposal": proposal.model_dump()}
            for note in notes:
                messages.warning(request, note)
            return redirect(reverse("admin:agents_agent_add", query={"start": "description"}))
    return _render(request, "description", form=form)
