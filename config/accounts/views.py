"""Signing in, by password or by link."""

import time
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from config.accounts.forms import CODE_PAGE, CodeForm, LanguageForm, SignInForm
from config.accounts.language import remember_in_browser
from config.accounts.links import Purpose, find_link, use_link
from config.accounts.models import SignInLink, User
from config.accounts.profile import change_own_details, set_own_password
from config.accounts.second_factor.factors import check_code, needs_code
from config.accounts.sign_in import enter, our_page, require_may_use_password
from config.core.errors import Forbidden, Invalid
from config.core.forms import posted

HALFWAY = "awaits_code"
SECONDS_TO_ENTER_A_CODE = 10 * 60


class SignInView(LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if settings.OIDC and not context["form"].is_bound:
            del context["form"].fields["username"].widget.attrs["autofocus"]
        return context | {"provider": settings.OIDC, "takes_passwords": settings.PASSWORD_SIGN_IN}

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not settings.PASSWORD_SIGN_IN:
            raise Forbidden(_("Passwords are turned off. Sign in with your company account."))
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: Any) -> HttpResponse:
        person, wanted = form.get_user(), self.get_redirect_url()
        if not needs_code(person):
            return _enter_by_password(self.request, person, wanted, by="password")
        self.request.session.cycle_key()
        self.request.session[HALFWAY] = {
            "person": person.pk,
            "password": person.get_session_auth_hash(),
            "until": time.time() + SECONDS_TO_ENTER_A_CODE,
            "next": wanted,
        }
        return redirect("login-code")


@never_cache
@sensitive_post_parameters()
def ask_for_code(request: HttpRequest) -> HttpResponse:
    halfway = request.session.get(HALFWAY, {})
    person = User.objects.filter(pk=halfway.get("person")).first()
    if not (
        person
        and time.time() < halfway["until"]
        and halfway["password"] == person.get_session_auth_hash()
        and needs_code(person)
    ):
        messages.warning(request, _("That sign-in has lapsed. Start again."))
        return redirect_to_login(halfway.get("next", ""))
    require_may_use_password(person)
    form = CodeForm(posted(request))
    if not form.is_accepted_by(partial(check_code, person)):
        return form.page(request, CODE_PAGE, {})
    del request.session[HALFWAY]
    return _enter_by_password(request, person, halfway["next"], by="password and code")


def _enter_by_password(request: HttpRequest, person: User, wanted: str, *, by: str) -> HttpResponse:
    """A language chosen on the sign-in page becomes that of a person who has none yet."""
    chosen = LanguageForm({"language": request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME)})
    if not person.language and chosen.is_valid():
        change_own_details(person, **chosen.cleaned_data)
    return enter(request, person, wanted, by=by)


@require_POST
def switch_language(request: HttpRequest) -> HttpResponse:
    form = LanguageForm(request.POST)
    if not form.is_valid():
        raise Invalid(_("Choose one of the languages that are offered."))
    if isinstance(request.user, User):
        change_own_details(request.user, **form.cleaned_data)
    # The console's switch names no page to go back to.
    wanted = request.POST.get("next") or request.headers.get("Referer", "")
    response = HttpResponseRedirect(our_page(wanted, request) or "/")
    remember_in_browser(response, form.cleaned_data["language"])
    return response


def locked_out(request: HttpRequest, *_rest: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "accounts/locked.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = seconds
    return response


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])  # Not HEAD: a link checker must not spend the link.
def open_link(request: HttpRequest, secret: str) -> HttpResponse:
    link = find_link(secret)
    code_form = CodeForm(posted(request)) if needs_code(link.user) else None
    if link.purpose in (Purpose.INVITATION, Purpose.PASSWORD_RESET):
        response = _choose_password(request, link, code_form)
    elif code_form and not code_form.is_accepted_by(partial(check_code, link.user)):
        response = code_form.page(request, CODE_PAGE, {})
    else:
        use_link(link)
        response = _enter_by_link(request, link, code_form)
    # Not "no-referrer", under which browsers send the form with an origin that fails CSRF checks.
    response["Referrer-Policy"] = "strict-origin"
    return response


def _choose_password(
    request: HttpRequest, link: SignInLink, code_form: CodeForm | None
) -> HttpResponse:
    require_may_use_password(link.user)
    form, template = SetPasswordForm(link.user, posted(request)), "accounts/choose_password.html"
    is_invitation = link.purpose == Purpose.INVITATION
    context = {"form": form, "person": link.user, "is_invitation": is_invitation}
    # The password first, so that a weak one does not spend a code.
    if not form.is_valid():
        return render(request, template, {**context, "code_form": code_form})
    if code_form and not code_form.is_accepted_by(partial(check_code, link.user)):
        return code_form.page(request, template, context)
    with transaction.atomic():
        use_link(link)
        set_own_password(link.user, form.cleaned_data["new_password1"])
    return _enter_by_link(request, link, code_form)


def _enter_by_link(
    request: HttpRequest, link: SignInLink, code_form: CodeForm | None
) -> HttpResponse:
    by = "link and code" if code_form else "link"
    return enter(request, link.user, request.GET.get("next", ""), by=by)
