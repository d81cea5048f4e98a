"""The switch that sends one model's traffic to another: its page, and the banner."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from agents.llm.routes import MAX_REASON_LENGTH, end_redirect, may_redirect, redirect_model
from agents.models import LanguageModel, ModelRedirect
from config.accounts.caller import Caller
from config.core.console.banners import console_banner
from config.core.console.base import page_of, render_page
from config.core.errors import Invalid
from config.core.forms import posted


class RedirectForm(forms.Form):
    to = forms.ModelChoiceField(
        LanguageModel.objects.all(), label=_("Send it to"), widget=UnfoldAdminSelectWidget
    )
    reason = forms.CharField(
        label=_("Reason"), max_length=MAX_REASON_LENGTH, widget=UnfoldAdminTextInputWidget
    )


def redirect_page(request: HttpRequest, row: LanguageModel) -> HttpResponse:
    caller = Caller.of(request.user)
    if not may_redirect(caller):
        raise PermissionDenied
    form = RedirectForm(posted(request))
    others: Any = form.fields["to"]
    others.queryset = LanguageModel.objects.exclude(pk=row.pk)
    if form.is_valid():
        target, reason = form.cleaned_data["to"], form.cleaned_data["reason"]
        try:
            redirect_model(row, target, reason=reason, actor=caller)
        except Invalid as refusal:
            form.add_error(refusal.field, refusal.message)
        else:
            messages.success(request, _("Its traffic goes to “%s” from the next step.") % target)
            return redirect(page_of(row))
    context = {"opts": row._meta, "original": row, "title": _("Redirect"), "form": form}
    return render_page(request, "agents/models/redirect.html", context)


def end_model_redirect(request: HttpRequest, row: LanguageModel) -> HttpResponse:
    end_redirect(row, actor=Caller.of(request.user))
    messages.success(request, _("“%s” gets its own traffic again.") % row)
    return redirect(page_of(row))


@console_banner("agents/models/redirects_banner.html", order=1)
def redirects_banner(request: HttpRequest) -> dict[str, Any] | None:
    redirects = list(ModelRedirect.objects.select_related("model", "target").order_by("pk"))
    return {"redirects": redirects} if redirects else None
