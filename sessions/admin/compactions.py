"""Compactions and their errors. Nothing of a conversation is shown, not even its title."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from config.core.console.attention import Concern, needs_attention
from config.core.console.base import ReadOnlyAdmin, page_of
from config.core.console.markup import Tone, badge, row_button
from sessions.compaction.background import CAN_BE_RETRIED, RETRY_COMPACTIONS, retry_compaction
from sessions.models import CompactTask

LIST = "admin:agent_sessions_compacttask_changelist"
_TONES: dict[str, Tone] = {
    CompactTask.State.DONE: "good",
    CompactTask.State.RETRYING: "warn",
    CompactTask.State.FAILED: "bad",
}


@admin.register(CompactTask)
class CompactTaskAdmin(ReadOnlyAdmin):
    fields = ("created_at", "agent", "standing", "attempts", "error")
    list_display = (*fields, "retry_button")
    list_display_links = None
    list_filter = ("state",)
    list_select_related = ("session__agent",)
    ordering = ("-pk",)

    def get_urls(self) -> list[Any]:
        return [self.row_action("retry", self.retry), *super().get_urls()]

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        return lookup == "state__exact"

    def retry(self, request: HttpRequest, task: CompactTask) -> HttpResponse:
        if retry_compaction(task, actor=request.user):
            messages.success(request, _("The compaction is queued again."))
        else:
            messages.info(request, _("This compaction is already under way, or done."))
        return redirect(LIST)

    @admin.display(description=_("agent"))
    def agent(self, task: CompactTask) -> str:
        return task.session.agent.name

    @admin.display(description=_("state"), ordering="state")
    def standing(self, task: CompactTask) -> str:
        return badge(task.get_state_display(), _TONES.get(task.state, "plain"))

    @admin.display(description="")
    def retry_button(self, task: CompactTask) -> str:
        can_retry = task.state in CAN_BE_RETRIED
        return row_button(_("Retry now"), page_of(task, "retry")) if can_retry else ""


@needs_attention(order=70)
def failed_compactions(request: HttpRequest) -> Iterator[Concern]:
    failed = CompactTask.objects.filter(state=CompactTask.State.FAILED)
    if request.user.has_perm(RETRY_COMPACTIONS) and (count := failed.count()):
        text = ngettext(
            "%d conversation could not be summarised",
            "%d conversations could not be summarised",
            count,
        )
        path = reverse(LIST, query={"state__exact": CompactTask.State.FAILED})
        yield Concern(text % count, path, "compress", detail=str(_("See why, then retry.")))
