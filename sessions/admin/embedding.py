"""An agent's Embedding tab, for its editors, and the hosts, for administrators."""

from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.templatetags.static import static
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
    UnfoldBooleanSwitchWidget,
)

from agents.admin.history import PARTS_IN_OTHER_APPS
from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent, Embedding, EmbeddingHost
from agents.models.embedding import origins_in
from config.accounts.caller import Caller
from config.core.console.base import VersionedAdmin, page_of
from config.core.console.forms import MultilineField, VersionedForm
from config.core.console.uses import describes_use_by
from config.core.errors import Forbidden
from config.core.installation import absolute_url
from sessions.embedding.tokens import MAX_LIFETIME_SECONDS, audience_of

PARTS_IN_OTHER_APPS.append(Embedding)
describes_use_by(Embedding)(str)


def _why_nobody_signs_in(host: EmbeddingHost) -> str:
    if host.signs_in_everyone or host.groups.exists():
        return ""
    why = _("The host “%s” can sign nobody in until an administrator chooses its groups.")
    return why % host


@admin.register(EmbeddingHost)
class EmbeddingHostAdmin(VersionedAdmin):
    """No role has its permissions: like a sign-in link, a host's key stands for other people."""

    add_label = _("New embedding host")
    fields = ("name", "public_keys", "signs_in_everyone", "groups", "enabled")
    final_fields = ("name",)
    list_display = ("name", "enabled", "agents")

    def get_queryset(self, request: HttpRequest) -> QuerySet[EmbeddingHost]:
        return super().get_queryset(request).prefetch_related("embeddings__agent")

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if warning := _why_nobody_signs_in(form.instance):
            messages.warning(request, warning)

    @admin.display(description=_("agents"))
    def agents(self, host: EmbeddingHost) -> str:
        return ", ".join(each.agent.name for each in host.embeddings.all())


class EmbeddingForm(VersionedForm):
    class Meta:
        model = Embedding
        fields = ("host", "origins", "enabled")
        field_classes = {"origins": MultilineField}
        widgets = {
            "host": UnfoldAdminSelectWidget,
            "origins": UnfoldAdminTextareaWidget(attrs={"rows": 3, "spellcheck": "false"}),
            "enabled": UnfoldBooleanSwitchWidget,
        }

    def clean_origins(self) -> str:
        return "\n".join(origins_in(self.cleaned_data["origins"]))


@agent_page("embedding", "embedding", tab=Tab(Section.CONNECT, _("Embedding"), 30))
@transaction.atomic
def embedding(request: HttpRequest, agent: Agent) -> HttpResponse:
    may_edit, is_post = agent.can_be_edited_by(Caller.of(request.user)), request.method == "POST"
    if is_post and not may_edit:
        raise Forbidden(str(_("Only the agent's editors can change where it is embedded.")))
    if is_post:
        Agent.objects.select_for_update(no_key=True).get(pk=agent.pk)  # One saver at a time.
    rows = Embedding.objects.filter(agent=agent)
    form = EmbeddingForm(
        request.POST if is_post else None, instance=rows.first() or Embedding(agent=agent)
    )
    if form.is_valid():
        if form.has_changed():
            form.save()
        messages.success(request, _("Saved. It takes effect at once, without publishing."))
        return redirect(page_of(agent, "embedding"))
    saved = rows.first()
    context = {
        "title": _("Embedding"),
        "form": form if may_edit else None,
        "saved": saved,
        "host_warning": saved and _why_nobody_signs_in(saved.host),
        "has_hosts": EmbeddingHost.objects.exists(),
        "script": absolute_url(static("embedding/embed.js")),
        "audience": audience_of(agent.slug),
        "max_seconds": MAX_LIFETIME_SECONDS,
    }
    return render_agent_page(request, agent, "embedding/tab.html", context)
