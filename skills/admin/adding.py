"""The pages for writing a skill and for uploading a zip."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminFileFieldWidget,
    UnfoldAdminTextareaWidget,
    UnfoldAdminTextInputWidget,
)

from config.accounts.caller import Caller
from config.core.console.base import page_of, render_page
from config.core.console.forms import MultilineField
from config.core.errors import Refusal
from config.core.forms import posted
from skills.catalogue import AUTHORS, require_editor, upload_skills, write_skill
from skills.contents import skill_text
from skills.limits import MAX_SOURCE_FILES, MAX_SOURCE_MB
from skills.models import Skill

EXAMPLE = _(
    "---\nname: month-end-accruals\ndescription: What it does, and when an agent should use it.\n"
    "---\n\n1. The first step.\n"
)


class WritingForm(forms.Form):
    text = MultilineField(
        label="SKILL.md",
        strip=False,
        widget=UnfoldAdminTextareaWidget({"class": "cs-code", "rows": 20}),
        help_text=_("An agent always sees the name and description, and loads the rest on demand."),
    )


class UploadForm(forms.Form):
    source = forms.SlugField(
        label=_("Name of the source"),
        max_length=200,
        widget=UnfoldAdminTextInputWidget,
        help_text=_("Upload under the same name again to make new versions."),
    )
    archive = forms.FileField(
        label=_("Zip archive"),
        widget=UnfoldAdminFileFieldWidget({"accept": ".zip"}),
        help_text=format_lazy(
            _("Each folder with a SKILL.md is a skill. Up to {mb} MB and {files} files."),
            mb=MAX_SOURCE_MB,
            files=MAX_SOURCE_FILES,
        ),
    )


def write(request: HttpRequest, skill: Skill | None = None) -> HttpResponse:
    actor = _author(request)
    if skill:
        require_editor(skill.source, actor)
    initial = {"text": skill_text(skill) if skill else EXAMPLE}
    form = WritingForm(posted(request), initial=initial)
    if form.is_valid():
        try:
            saved = write_skill(form.cleaned_data["text"], actor=actor, after=skill)
        except Refusal as refusal:
            form.add_error(None, refusal.message)
        else:
            messages.success(request, _("Saved. Choose it on an agent's Skills tab, then publish."))
            return redirect(page_of(saved))
    return _page(request, form, _("Edit %s") % skill.name if skill else _("Write a skill"))


def upload(request: HttpRequest) -> HttpResponse:
    actor = _author(request)
    initial = {"source": request.GET.get("source")}
    form = UploadForm(request.POST or None, request.FILES or None, initial=initial)
    if form.is_valid():
        values = form.cleaned_data
        try:
            return redirect(
                page_of(upload_skills(values["source"], values["archive"], actor=actor))
            )
        except Refusal as refusal:
            form.add_error(None, refusal.message.splitlines())
    return _page(request, form, _("Upload skills"))


def _author(request: HttpRequest) -> Caller:
    actor = Caller.of(request.user)
    if not actor.has_role(*AUTHORS):
        raise PermissionDenied
    return actor


def _page(request: HttpRequest, form: forms.Form, title: object) -> HttpResponse:
    context = {"form": form, "title": title, "opts": Skill._meta}
    return render_page(request, "skills/form.html", context)
