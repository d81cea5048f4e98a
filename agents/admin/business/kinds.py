"""The list of kinds, and each one's settings and history."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.admin.business import declarations, grants, sources, values
from agents.admin.business.frame import header_context, render_tab
from agents.admin.owned import OwnedAdmin
from agents.business.rights import require_right_to_open
from agents.business.values import Tally
from agents.models import AgentScope, Declaration, ObjectGrant, ObjectKind, ValueSource, ValueSync
from config.accounts.caller import Caller
from config.core.console.attention import Concern, needs_attention
from config.core.console.base import page_of
from config.core.console.forms import VersionedForm
from config.core.console.history import entries_about, show_event, show_values
from config.core.console.uses import uses_of
from config.core.errors import Forbidden


class KindForm(VersionedForm):
    actor: Caller

    def clean_restricted(self) -> bool:
        restricted = self.cleaned_data["restricted"]
        try:
            wanted = ObjectKind(pk=self.instance.pk, restricted=restricted)
            require_right_to_open(wanted, self.actor)
        except Forbidden as refusal:
            raise ValidationError(refusal.message) from None
        return restricted


@admin.register(ObjectKind)
class ObjectKindAdmin(OwnedAdmin):
    form = KindForm
    add_label = _("Add a kind")
    change_form_template = "agents/business/settings.html"
    fields = (
        "label",
        "name",
        "description",
        "restricted",
        "requestable",
        "lists_values",
        "owner",
        "owner_group",
    )
    final_fields = ("name",)
    list_display = ("linked_label", "name", "value_count", "access", "description")
    list_display_links = None
    search_fields = ("label", "name", "description")

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # A new class each time.
        form.actor = Caller.of(request.user)
        return form

    def get_queryset(self, request: HttpRequest) -> QuerySet[ObjectKind]:
        kinds = ObjectKind.objects.select_related("owner_group")
        if request.resolver_match and request.resolver_match.view_name.endswith("_changelist"):
            count = Count("entries", filter=Q(entries__active=True))
            return kinds.annotate(value_count=count).order_by("label", "name")
        return kinds

    def get_urls(self) -> list[URLPattern]:
        return [
            self.row_url("values", "values", values.listing),
            self.row_url("values/new", "new_value", values.edit),
            self.row_url("values/<int:value_id>", "edit_value", values.edit),
            self.row_url("import", "import", values.upload),
            self.row_url("sync", "sync", sources.settings),
            self.row_action("sync_now", sources.sync_now),
            self.row_url("arguments", "arguments", declarations.listing),
            self.row_url("grants", "grants", grants.listing),
            self.row_url("grants/new", "new_grant", grants.edit),
            self.row_url("grants/<int:grant_id>", "edit_grant", grants.edit),
            *super().get_urls(),
        ]

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if kind := context["original"]:
            context.update(header_context(request, kind, "change"))
        return super().render_change_form(request, context, **kwargs)

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return redirect(page_of(obj, "values"))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would load every value only to count it."""
        (kind,) = objs
        if uses := uses_of(kind):
            return [], {}, set(), uses
        counts = {_("values"): kind.entries.count(), _("grants"): kind.grants.count()}
        return [str(kind)], counts, set(), []

    def history_entries(self, request: HttpRequest, row: Any) -> Q:
        about = super().history_entries(request, row)
        parts: list[Any] = [Declaration, ObjectGrant, AgentScope, ValueSource]
        for model in parts:
            about |= entries_about(model.history.filter(kind_id=row.pk), model)
        return about

    def render_history(self, request: HttpRequest, row: Any, context: Any) -> HttpResponse:
        return render_tab(request, row, "history", **context)

    @admin.display(description=_("kind"), ordering="label")
    def linked_label(self, kind: ObjectKind) -> str:
        link = '<a class="cs-link" href="{}">{}</a>'
        return format_html(link, page_of(kind, "values"), kind.label)

    @admin.display(description=_("active values"))
    def value_count(self, kind: Any) -> str:
        return f"{kind.value_count:,}"

    @admin.display(description=_("who may use them"))
    def access(self, kind: ObjectKind) -> Any:
        return _("People with a grant") if kind.restricted else _("Everyone")


def _stored_in_words(told: dict[str, Any]) -> str:
    tally = Tally(told["added"], told["changed"], told["retired"], told["unchanged"])
    codes = [code for code, _before, _after in told["first"]]
    shown = ", ".join(codes[:5]) + (", …" if len(codes) > 5 else "")
    parts = {"origin": told["origin"], "tally": tally, "codes": shown}
    return _("Values from %(origin)s: %(tally)s (%(codes)s)") % parts


show_event("objectkind.values_stored", _stored_in_words)
show_event("objectkind.sync_requested", lambda told: str(_("Asked for a sync")))
show_values("codes", ", ".join)


@needs_attention(order=56)
def failed_syncs(request: HttpRequest) -> Iterator[Concern]:
    failing = ObjectKind.objects.filter(source__sync__state=ValueSync.State.FAILED)
    for kind in failing.select_related("owner_group"):
        if kind.can_be_edited_by(Caller.of(request.user)):
            text = _("The values of “%s” could not be synced") % kind.label
            yield Concern(text, page_of(kind, "sync"), icon="category")
