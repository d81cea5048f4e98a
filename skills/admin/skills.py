from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from config.accounts.caller import Caller
from config.core.console.base import ReadOnlyAdmin, page_of, render_page
from config.core.console.markup import badge, change_badge
from config.core.console.uses import uses_of
from config.core.console.word_diff import word_diff
from config.core.invisible import spell_out_invisible
from skills.admin import adding
from skills.catalogue import SWITCHERS, set_enabled
from skills.contents import changed_files, skill_text, text_of
from skills.models import Skill, is_script
from skills.sources import WRITTEN


def switch(request: HttpRequest, skill: Skill) -> HttpResponse:
    set_enabled(skill, enabled="enable" in request.POST, actor=Caller.of(request.user))
    messages.success(request, _("Saved. It takes effect at once, without publishing."))
    return redirect(page_of(skill))


def show_file(request: HttpRequest, skill: Skill, file_id: int) -> HttpResponse:
    file = get_object_or_404(skill.files, pk=file_id)
    text = text_of(file.blob_id)
    context: dict[str, Any] = {"title": file.path, "text": text and spell_out_invisible(text)}
    context |= {"opts": Skill._meta, "original": skill}
    return render_page(request, "skills/file.html", context)


def _comparison(request: HttpRequest, skill: Skill) -> dict[str, Any]:
    earlier = list(skill.versions().filter(version__lt=skill.version))
    chosen = [each for each in earlier if str(each.version) == request.GET.get("since")]
    if not earlier:
        return {}
    since = (chosen or earlier)[0]
    changes = [
        (path, change_badge(before, after), word_diff(before or "", after or ""))
        for path, before, after in changed_files(since, skill)
    ]
    return {"since": since, "changes": changes}


@admin.register(Skill)
class SkillAdmin(ReadOnlyAdmin):
    list_display = ("name", "summary", "source", "version", "state")
    list_before_template = "skills/ways_to_add.html"
    search_fields = ("name", "description", "source__name")
    ordering = ("name", "source__name")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Skill]:
        rows = Skill.objects.shown()
        is_list = getattr(request.resolver_match, "url_name", "") == "skills_skill_changelist"
        return rows.filter(is_latest=True) if is_list else rows

    def get_urls(self) -> list[Any]:
        return [
            self.page_url("write/", "write", adding.write),
            self.page_url("upload/", "upload", adding.upload),
            self.row_url("edit", "edit", adding.write),
            self.row_url("files/<int:file_id>", "file", show_file),
            self.row_action("switch", switch),
            *super().get_urls(),
        ]

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        if request.method == "POST" or not self.has_view_permission(request):
            raise PermissionDenied
        skill = self.get_object(request, unquote(object_id))
        if skill is None:
            raise Http404
        actor = Caller.of(request.user)
        files = skill.files.values_list("pk", "path", "blob__size")
        is_editable = skill.is_latest and skill.source.kind == WRITTEN
        context = {
            "title": skill.name,
            "opts": self.opts,
            "original": skill,
            "state": badge(*skill.standing()),
            "text": spell_out_invisible(skill_text(skill)),
            "files": [(pk, path, size, is_script(path)) for pk, path, size in files],
            "uses": uses_of(skill),
            "may_switch": actor.has_role(*SWITCHERS),
            "may_edit": is_editable and skill.source.can_be_edited_by(actor),
        }
        return render_page(request, "skills/skill.html", context | _comparison(request, skill))

    @admin.display(description=_("description"))
    def summary(self, skill: Skill) -> str:
        return Truncator(skill.description).chars(70)

    @admin.display(description=_("state"))
    def state(self, skill: Skill) -> str:
        scripts = badge(_("Scripts are not run")) if skill.has_scripts else ""
        return format_html("{} {}", badge(*skill.standing()), scripts)
