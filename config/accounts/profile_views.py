"""The profile page. Each of its forms has a view, and each view answers with the whole page."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from config.accounts import tokens
from config.accounts.caller import Caller
from config.accounts.forms import DetailsForm
from config.accounts.language import remember_in_browser
from config.accounts.models import RunWebhook, User
from config.accounts.profile import change_own_details, has_password, set_own_password
from config.accounts.profile_sections import sections_for
from config.accounts.run_webhooks import remove_run_webhook, set_run_webhook
from config.accounts.sign_in import (
    SignedInRequest,
    may_use_password,
    require_may_use_password,
    signed_in,
)
from config.accounts.token_forms import TokenForm, WebhookForm


@signed_in
@require_safe
def profile(request: SignedInRequest) -> HttpResponse:
    return _page(request)


@signed_in
@require_POST
def save_details(request: SignedInRequest) -> HttpResponse:
    form = DetailsForm(request.POST)
    if not form.is_valid():
        return _page(request, details_form=form)
    change_own_details(request.user, **form.cleaned_data)
    language = form.cleaned_data["language"]
    request.COOKIES.pop(settings.LANGUAGE_COOKIE_NAME, None)
    with translation.override(language or translation.get_language_from_request(request)):
        response = _done(request, _("Your details are saved."))
    remember_in_browser(response, language)
    return response


@signed_in
@require_POST
@sensitive_post_parameters()
def save_password(request: SignedInRequest) -> HttpResponse:
    require_may_use_password(request.user)
    form = _password_form(request.user, request.POST)
    if not form.is_valid():
        return _page(request, password_form=form)
    set_own_password(request.user, form.cleaned_data["new_password1"])
    update_session_auth_hash(request, request.user)
    return _done(request, _("Your password is set."))


@signed_in
@require_POST
def issue_token(request: SignedInRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    secret = form.is_valid() and form.issue(request.user, Caller.of(request.user))
    if not secret:
        return _page(request, token_form=form)
    # No redirect: the token would have to be stored somewhere to cross it.
    return _page(request, new_token=secret)


@signed_in
@require_POST
def revoke_token(request: SignedInRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=token_id)
    tokens.revoke_token(token, actor=Caller.of(request.user))
    return _done(request, _("The token is revoked."))


@signed_in
@require_POST
@sensitive_post_parameters()
def save_webhook(request: SignedInRequest) -> HttpResponse:
    actor, form = Caller.of(request.user), WebhookForm(request.POST)
    if "remove" in request.POST:
        remove_run_webhook(request.user, actor=actor)
        return _done(request, _("The webhook is removed."))
    if not form.is_valid():
        return _page(request, webhook_form=form)
    secret = set_run_webhook(request.user, form.cleaned_data["url"], actor=actor)
    return _page(request, webhook_secret=secret)


def _password_form(user: User, data: QueryDict | None = None) -> SetPasswordForm:
    if not has_password(user):
        return SetPasswordForm(user, data)
    form = PasswordChangeForm(user, data)
    del form.fields["old_password"].widget.attrs["autofocus"]  # It is halfway down the page.
    return form


def _page(request: SignedInRequest, **instead: Any) -> HttpResponse:
    user = request.user
    details = {name: getattr(user, name) for name in DetailsForm.base_fields}
    context = {
        "details_form": DetailsForm(initial=details),
        "password_form": _password_form(user),
        "has_password": has_password(user),
        "may_use_password": may_use_password(user),
        "token_form": TokenForm(),
        "tokens": user.tokens.filter(revoked_at=None).select_related("issued_by").order_by("-pk"),
        "webhook": RunWebhook.objects.filter(user=user).first(),
        "webhook_form": WebhookForm(),
        "sections": sections_for(request),
    }
    return render(request, "accounts/profile.html", context | instead)


def _done(request: SignedInRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("profile")
