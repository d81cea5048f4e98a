"""An agent's Export tab, and the page that imports a bundle after showing what it would do."""

import difflib
import io
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.functional import lazy
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminFileFieldWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.bundles.exporting import archive_name, export_bundle
from agents.bundles.files import MAX_BUNDLE_MB, read_archive
from agents.bundles.importing import Imported, import_bundle
from agents.bundles.reading import read_bundle
from agents.models import Agent
from agents.pages.words import page_in_words
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS, OPERATORS, PUBLISHERS
from config.core.archives import MB, write_archive
from config.core.console.base import page_of, render_page
from config.core.console.downloads import download
from config.core.errors import Problems, Refusal

MAX_COMPARED_LINES = 2000


class ExportForm(forms.Form):
    version = forms.IntegerField(required=False, min_value=1, max_value=2**31)


@agent_page("export", "export", tab=Tab(Section.PUBLISH, _("Export"), 40))
def export(request: HttpRequest, agent: Agent) -> Any:
    form = ExportForm(request.GET)
    if "version" in request.GET and form.is_valid():
        return _download(agent, form.cleaned_data["version"], Caller.of(request.user))
    context = {"title": _("Export"), "numbers": agent.versions.values_list("number", flat=True)}
    return render_agent_page(request, agent, "agents/bundles/export.html", context)


def _download(agent: Agent, version: int | None, caller: Caller) -> HttpResponseBase:
    archive = io.BytesIO(write_archive(export_bundle(agent, actor=caller, version=version)))
    return download(archive, name=archive_name(agent, version), content_type="application/zip")


class ImportForm(forms.Form):
    archive = forms.FileField(
        label=_("Bundle"),
        help_text=lazy(lambda: _("A zip archive of up to %d MB.") % MAX_BUNDLE_MB, str)(),
        widget=UnfoldAdminFileFieldWidget({"accept": ".zip", "data-max-bytes": MAX_BUNDLE_MB * MB}),
    )
    publish = forms.BooleanField(
        label=_("Publish it too"),
        help_text=_("If a second person must review it, they are asked."),
        required=False,
    )
    update_live = forms.BooleanField(
        label=_("Change live values"),
        help_text=_(
            "Such as who can use the agent. These take effect at once, without publishing."
        ),
        required=False,
    )
    connect = forms.BooleanField(
        label=_("Contact new addresses"),
        help_text=_("To read the tools of a server that the bundle adds, even for the preview."),
        required=False,
    )

    def __init__(self, *args: Any, caller: Caller) -> None:
        super().__init__(*args)
        if not caller.has_role(INTEGRATORS):
            del self.fields["connect"]
        if not caller.has_role(PUBLISHERS):
            self.fields["publish"].label = _("Ask for it to be published")
            self.fields["publish"].help_text = _("A publisher reviews it first.")


def import_page(request: HttpRequest) -> HttpResponse:
    """Nothing is kept between preview and confirmation: the browser sends the file again."""
    caller = Caller.of(request.user)
    if not caller.has_role(OPERATORS):
        raise PermissionDenied
    sent = (request.POST, request.FILES) if request.method == "POST" else ()
    form = ImportForm(*sent, caller=caller)
    context = {"title": _("Import an agent"), "opts": Agent._meta, "form": form}
    if form.is_valid():
        options, previewed = dict(form.cleaned_data), request.POST.get("previewed")
        try:
            bundle = read_bundle(read_archive(options.pop("archive")))
            imported = import_bundle(
                bundle, actor=caller, dry_run=previewed is None, previewed=previewed, **options
            )
        except Problems as found:
            context["problems"] = found.problems
        except Refusal as refusal:
            context["problems"] = [refusal.message]
        else:
            if previewed is not None:
                return _report(request, imported)
            context.update(preview=imported, texts=_changed_texts(imported))
    elif form.is_bound:
        context["problems"] = form.errors["archive"]
    return render_page(request, "agents/bundles/import.html", context)


def _changed_texts(imported: Imported) -> list[tuple[Any, list[tuple[str, str]]]]:
    texts = []
    drafts = imported.before, imported.after
    for label, (old, new) in (
        (_("Instructions"), [draft.prompt if draft else "" for draft in drafts]),
        (_("Standing notes"), [draft.standing_notes if draft else "" for draft in drafts]),
        (_("Page"), [page_in_words(draft.page) if draft else "" for draft in drafts]),
    ):
        if old != new:
            texts.append((label, _marked_lines(old.splitlines(), new.splitlines())))
    return texts


def _marked_lines(old: list[str], new: list[str]) -> list[tuple[str, str]]:
    """Each line with "-", "+", " ", or "@" where unchanged lines are left out."""
    if max(len(old), len(new)) > MAX_COMPARED_LINES:  # Comparing takes quadratic time.
        return [("-", "\n".join(old)), ("+", "\n".join(new))]
    lines = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    return [(line[0], line[1:]) for line in lines]


def _report(request: HttpRequest, imported: Imported) -> HttpResponse:
    if imported.version:
        messages.success(request, _("Imported. Version %d is live.") % imported.version.number)
    elif imported.review:
        messages.success(request, _("Imported. It goes live once a publisher has reviewed it."))
    else:
        messages.success(request, _("Imported into the draft."))
    return redirect(page_of(imported.agent))
