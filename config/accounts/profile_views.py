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
from config.accounts.forms import DetailsForm, TokenForm
from config.accounts.language import remember_in_browser
from config.accounts.models import User
from config.accounts.profile import change_own_details, has_password, set_own_password
from config.accounts.profile_sections import sections_for
from config.accounts.sign_in import SignedInRequest, signed_in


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
    if not form.is_valid():
        return _page(request, token_form=form)
    actor = Caller.of(request.user)
    # No redirect: the token would have to be stored somewhere to cross it.
    secret = tokens.issue_token(request.user, actor=actor, name=form.cleaned_data["name"])
    return _page(request, new_token=secret)


@signed_in
@require_POST
def revoke_token(request: SignedInRequest, token_id: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=token_id)
    tokens.revoke_token(token, actor=Caller.of(request.user))
    return _done(request, _("The token is revoked."))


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
        "token_form": TokenForm(),
        "tokens": user.tokens.filter(revoked_at=None).order_by("-pk"),
        "sections": sections_for(request),
    }
    return render(request, "accounts/profile.html", context | instead)


def _done(request: SignedInRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("profile")
