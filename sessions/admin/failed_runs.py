"""After an outage: continuing the runs that it failed. The page shows counts, never their words."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import Count, Max, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from unfold.widgets import UnfoldAdminTextInputWidget

from config.accounts.caller import Caller
from config.core.console.base import ReadOnlyAdmin, render_page
from sessions.continuing import MAX_AT_ONCE, continue_runs, failed_on_models
from sessions.models import FailedRun

_TO_THE_MINUTE = "%Y-%m-%dT%H:%M"


def _moment(label: Any) -> forms.DateTimeField:
    widget = UnfoldAdminTextInputWidget({"type": "datetime-local"})
    return forms.DateTimeField(label=label, widget=widget, input_formats=[_TO_THE_MINUTE])


class PeriodForm(forms.Form):
    since = _moment(_("Failed from"))
    until = _moment(_("Until"))


def _last_hour() -> dict[str, str]:
    now = timezone.localtime()
    period = {"since": now - timedelta(hours=1), "until": now + timedelta(minutes=1)}
    return {name: moment.strftime(_TO_THE_MINUTE) for name, moment in period.items()}


def _continue(request: HttpRequest, period: dict[str, Any]) -> HttpResponse:
    model = request.POST.get("model", "").replace("\0", "")
    continued, skipped = continue_runs(model, **period, actor=Caller.of(request.user))
    text = ngettext("%d run goes on.", "%d runs go on.", continued)
    messages.success(request, text % continued)
    if skipped:
        left = _(
            "Left as they are: %d. Their agent is stopped or no longer open to the person, "
            "their version has been rolled back, or the conversation has moved on."
        )
        messages.warning(request, left % skipped)
    return redirect(request.get_full_path())


@admin.register(FailedRun)
class FailedRunAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[Any]:
        return [self.page_url("", "changelist", self.overview)]

    def overview(self, request: HttpRequest) -> HttpResponse:
        is_post = request.method == "POST"
        form = PeriodForm(request.POST if is_post else request.GET or _last_hour())
        context = {"opts": self.opts, "title": _("Failed runs"), "form": form, "most": MAX_AT_ONCE}
        if form.is_valid():
            if is_post:
                return _continue(request, form.cleaned_data)
            by_model = failed_on_models(**form.cleaned_data).values("failed_model")
            context["models"] = by_model.order_by("failed_model").annotate(
                runs=Count("pk"),
                people=Count("user", distinct=True),
                first=Min("stopped_at"),
                last=Max("stopped_at"),
            )
        return render_page(request, "sessions/failed_runs.html", context)
