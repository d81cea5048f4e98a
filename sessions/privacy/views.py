"""A person's own download, and the console's page for exporting or erasing anybody."""

import tempfile
from contextlib import ExitStack

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.widgets import UnfoldAdminTextInputWidget

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.profile_sections import profile_section
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.console.base import render_page
from config.core.console.downloads import download
from config.core.errors import Conflict
from sessions.models import Retention
from sessions.privacy.erasing import erase_person, preview_erasure
from sessions.privacy.exporting import export_person
from sessions.privacy.names import is_erased, pseudonym_of


class ConfirmationForm(forms.Form):
    username = forms.CharField(
        label=_("Type their username to confirm"),
        widget=UnfoldAdminTextInputWidget(attrs={"autocomplete": "off"}),
    )


@profile_section
def own_data(request: SignedInRequest) -> str:
    used = request.user.conversations.filter(deleted_at=None).values("agent")
    retentions = Retention.objects.filter(agent__in=used).exclude(days=None)
    context = {"retentions": retentions.select_related("agent").order_by("agent__name")}
    return render_to_string("privacy/own_data.html", context, request)


@signed_in
@require_POST
def export_own(request: SignedInRequest) -> HttpResponseBase:
    try:
        return _download(request.user, Caller.of(request.user))
    except Conflict as refusal:
        messages.error(request, refusal.message)
        return redirect("profile")


def personal_data(request: HttpRequest, pk: int) -> HttpResponseBase:
    if not request.user.is_superuser:
        raise PermissionDenied
    person, actor, refusal = get_object_or_404(User, pk=pk), Caller.of(request.user), ""
    try:
        if "export" in request.POST:
            return _download(person, actor)
        if request.method == "POST":
            return _erase(request, person, actor)
    except Conflict as conflict:
        refusal = conflict.message
    context = {
        "opts": User._meta,
        "original": person,
        "title": _("Personal data of %s") % person.username,
        "is_erased": is_erased(person),
        "pseudonym": pseudonym_of(person),
        "preview": preview_erasure(person, actor=actor),
        "refusal": refusal,
        "form": ConfirmationForm(),
    }
    return render_page(request, "privacy/person.html", context, status=409 if refusal else 200)


def _erase(request: HttpRequest, person: User, actor: Caller) -> HttpResponse:
    if not (form := ConfirmationForm(request.POST)).is_valid() or (
        form.cleaned_data["username"] != person.username
    ):
        raise Conflict(str(_("That is not this person's username. Nothing was erased.")))
    pseudonym = erase_person(person, actor=actor)
    messages.success(request, _("Erased. The record now calls this person %s.") % pseudonym)
    return redirect("accounts_user_data", person.pk)


def _download(person: User, actor: Caller) -> HttpResponseBase:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        export_person(person, file, actor=actor)
        on_failure.pop_all()
    name = f"{slugify(person.username) or 'person'}-{timezone.localdate()}.zip"
    return download(file, name=name, content_type="application/zip")
