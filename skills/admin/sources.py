import json
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

from config.accounts.caller import Caller
from config.core.console.base import VersionedAdmin, page_of
from config.core.console.forms import VersionedForm
from config.core.console.markup import JOB_TONES, badge
from config.core.errors import Invalid
from skills import catalogue
from skills.models import SkillSource, SyncTask
from skills.sources import source_kinds

SETTINGS = ("url", "ref", "bucket", "region", "folder", "username", "secret")
State = SyncTask.State


def state_badge(state: str) -> str:
    return badge(State(state).label, JOB_TONES.get(state, "plain"))


class SourceForm(VersionedForm):
    actor: Caller

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "kind" in self.fields:
            kinds = [(key, kind.label) for key, kind in source_kinds().items() if kind.fields]
            self.fields["kind"].widget = UnfoldAdminSelectWidget(choices=kinds)

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        catalogue.check_address(values.get("url", ""), self.actor)
        return values


def sync(request: HttpRequest, source: SkillSource) -> HttpResponse:
    try:
        catalogue.request_sync(source.pk, actor=Caller.of(request.user))
    except Invalid as refusal:
        messages.error(request, refusal.message)
    return redirect(page_of(source))


def purge(request: HttpRequest, source: SkillSource) -> HttpResponse:
    removed = catalogue.purge_source(source.pk, actor=Caller.of(request.user))
    messages.success(request, _("Old versions removed: %d. Those in use are kept.") % removed)
    return redirect(page_of(source))


def install(request: HttpRequest, source: SkillSource) -> HttpResponse:
    wanted = "install" in request.POST
    name = request.POST.get("install" if wanted else "remove", "")
    try:
        catalogue.set_installed(source.pk, name, installed=wanted, actor=Caller.of(request.user))
    except Invalid as refusal:
        messages.error(request, refusal.message)
    return redirect(page_of(source))


@admin.register(SkillSource)
class SourceAdmin(VersionedAdmin):
    add_label = _("Add a skill source")
    form = SourceForm
    change_form_template = "skills/source.html"
    list_display = ("name", "kind_label", "url", "skill_count", "last_sync", "owner")
    list_select_related = ("owner",)
    search_fields = ("name", "url")

    @property
    def conditional_fields(self) -> dict[str, str]:
        def kinds_using(name: str) -> str:
            return json.dumps([key for key, kind in source_kinds().items() if name in kind.fields])

        # A stored source has no input for its kind, and is shown only its own fields.
        return {
            name: f"typeof kind != 'string' || !kind || {kinds_using(name)}.includes(kind)"
            for name in SETTINGS
        }

    def get_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        if obj is None:
            return ("name", "kind", *SETTINGS)
        return ("name", "kind_label", "owner", *obj.handler.fields)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        return ("name", "kind_label", "owner") if obj else ()

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form = super().get_form(request, *args, **kwargs)  # A new class for each request.
        form.actor = Caller.of(request.user)
        return form

    def get_queryset(self, request: HttpRequest) -> QuerySet[SkillSource]:
        last = SyncTask.objects.filter(source=OuterRef("pk")).values("state")[:1]
        offered = Count("skills", filter=Q(skills__is_latest=True, skills__listed=True))
        rows = super().get_queryset(request).order_by("name")
        return rows.annotate(offered=offered, sync_state=Subquery(last))

    def get_urls(self) -> list[Any]:
        actions = [self.row_action(view.__name__, view) for view in (sync, purge, install)]
        return [*actions, *super().get_urls()]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and self._may_edit(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and self._may_edit(request, obj)

    def _may_edit(self, request: HttpRequest, source: SkillSource | None) -> bool:
        return source is None or source.can_be_edited_by(Caller.of(request.user))

    def save_model(self, request: HttpRequest, obj: SkillSource, form: Any, change: bool) -> None:
        if not change or form.has_changed():
            catalogue.save_source(obj, actor=Caller.of(request.user))

    def render_change_form(self, request: HttpRequest, context: Any, **kwargs: Any) -> Any:
        if source := context["original"]:
            task = source.tasks.first()
            skills = source.skills.filter(is_latest=True).order_by("name")
            context |= {
                "task": task,
                "task_state": task and state_badge(task.state),
                "installed": source.installed_names,
                "skills": [(skill, badge(*skill.standing())) for skill in skills],
            }
        return super().render_change_form(request, context, **kwargs)

    @admin.display(description=_("kind"), ordering="kind")
    def kind_label(self, source: SkillSource) -> str:
        return source.handler.label

    @admin.display(description=_("skills"), ordering="offered")
    def skill_count(self, source: Any) -> int:
        return source.offered

    @admin.display(description=_("last sync"))
    def last_sync(self, source: Any) -> str:
        return state_badge(source.sync_state) if source.sync_state else "-"
