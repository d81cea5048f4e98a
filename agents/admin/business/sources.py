"""A kind's Sync tab."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminTextInputWidget

from agents.admin.business.frame import render_tab
from agents.admin.json_field import ExactJSONFormField
from agents.business.rights import require_owner
from agents.business.syncing import remove_source, request_sync, save_source
from agents.models import ObjectKind, ValueSource, ValueSync
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.console.forms import VersionedForm
from config.core.console.widgets import LongSelect
from config.core.errors import Conflict
from config.core.forms import posted, refusals_on
from mcp_servers.models import Effect, Tool

_TEXTS = ("code_field", "label_field", "active_field", "rows_path")


class SourceForm(VersionedForm):
    tool: Any = forms.ModelChoiceField(None, label=_("Read tool"), widget=LongSelect)
    arguments = ExactJSONFormField(
        label=_("Arguments"), required=False, help_text=_("As JSON, if the tool needs any.")
    )

    class Meta:
        model = ValueSource
        fields = ("tool", *_TEXTS, "every_minutes", "arguments")
        widgets = {
            **dict.fromkeys(_TEXTS, UnfoldAdminTextInputWidget),
            "every_minutes": UnfoldAdminIntegerFieldWidget,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        reads = Q(effect=Effect.READ, listed=True) | Q(pk=self.instance.tool_id)
        choice: Any = self.fields["tool"]
        choice.queryset = Tool.objects.filter(reads).select_related("server").defer("input_schema")
        choice.empty_label = _("Choose…")

    def clean_arguments(self) -> dict[str, Any]:
        return self.cleaned_data["arguments"] or {}


def settings(request: HttpRequest, kind: ObjectKind) -> HttpResponse:
    actor, sources = Caller.of(request.user), ValueSource.objects.filter(kind=kind)
    if request.method != "POST":
        return _render(request, kind, SourceForm(instance=sources.first()))
    require_owner(kind, actor)
    with transaction.atomic():
        source = sources.select_for_update(no_key=True).first() or ValueSource(kind=kind)
        if source.pk and "remove" in request.POST:
            remove_source(source, actor=actor)
            messages.success(request, _("It is no longer synced. Its values stay."))
            return redirect(page_of(kind, "sync"))
        form = SourceForm(posted(request), instance=source)
        if form.is_valid():
            with refusals_on(form):
                save_source(source, actor=actor)
                return redirect(page_of(kind, "sync"))
    return _render(request, kind, form)


def _render(request: HttpRequest, kind: ObjectKind, form: SourceForm) -> HttpResponse:
    sync = ValueSync.objects.filter(source__kind=kind).first()
    is_busy = sync and sync.state in (ValueSync.State.PENDING, ValueSync.State.RUNNING)
    return render_tab(request, kind, "sync", form=form, sync=sync, is_busy=is_busy)


def sync_now(request: HttpRequest, kind: ObjectKind) -> HttpResponse:
    try:
        request_sync(kind, actor=Caller.of(request.user))
    except Conflict as refusal:
        messages.error(request, refusal.message)
    return redirect(page_of(kind, "sync"))
