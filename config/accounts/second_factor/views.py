"""The profile's section, and the pages that it leads to."""

from functools import partial

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from config.accounts.forms import CODE_PAGE, CodeForm, SetupForm
from config.accounts.profile import has_password
from config.accounts.profile_sections import profile_section
from config.accounts.second_factor import codes, factors
from config.accounts.sign_in import SignedInRequest, may_use_password, signed_in
from config.accounts.sign_in_models import SecondFactor
from config.core.forms import posted


@profile_section
def section(request: SignedInRequest) -> str:
    factor = factors.factors_in_use().filter(user=request.user).first()
    if not (factor or may_use_password(request.user)):
        return ""
    context = {"factor": factor, "has_password": has_password(request.user)}
    return render_to_string("accounts/two_step_section.html", context, request)


@signed_in
@require_POST
def begin(request: SignedInRequest) -> HttpResponse:
    factors.begin_setup(request.user)
    return redirect("two-step-setup")


@signed_in
@sensitive_post_parameters()
def set_up(request: SignedInRequest) -> HttpResponse:
    user = request.user
    factor = SecondFactor.objects.filter(user=user, confirmed_at=None).first()
    if factor is None:
        return redirect("profile")
    form = SetupForm(request, posted(request))
    if form.is_accepted_by(partial(factors.finish_setup, user)):
        update_session_auth_hash(request, user)
        return _show_recovery_codes(request, form.result)
    context = {
        "qr_code": codes.qr_code(factor.secret, user.username),
        "key": codes.in_fours(factor.secret, " "),
    }
    return form.page(request, "accounts/two_step_setup.html", context)


@signed_in
@sensitive_post_parameters()
def renew_recovery_codes(request: SignedInRequest) -> HttpResponse:
    form = CodeForm(posted(request))
    if form.is_accepted_by(partial(factors.renew_recovery_codes, request.user)):
        return _show_recovery_codes(request, form.result)
    return _ask(request, form, _("Make new recovery codes"))


@signed_in
@sensitive_post_parameters()
def turn_off(request: SignedInRequest) -> HttpResponse:
    form = CodeForm(posted(request))
    if form.is_accepted_by(partial(factors.turn_off, request.user)):
        messages.success(request, _("Two-step sign-in is off."))
        return redirect("profile")
    return _ask(request, form, _("Turn off two-step sign-in"))


def _ask(request: SignedInRequest, form: CodeForm, action: str) -> HttpResponse:
    return form.page(request, CODE_PAGE, {"action": action})


def _show_recovery_codes(request: SignedInRequest, recovery_codes: list[str]) -> HttpResponse:
    # No redirect: the codes would have to be stored somewhere to cross it.
    return render(request, "accounts/recovery_codes.html", {"codes": recovery_codes})
