"""Signing in, by password or by link."""

from typing import Any, cast

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from config.accounts.forms import SignInForm
from config.accounts.links import Purpose, find_link, use_link
from config.accounts.models import SignInLink, User
from config.accounts.profile import set_own_password
from config.accounts.sign_in import start_page


class SignInView(LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get_default_redirect_url(self) -> str:
        return start_page(cast(User, self.request.user))


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "accounts/locked.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = seconds
    return response


@never_cache
@sensitive_post_parameters()
@require_http_methods(["GET", "POST"])  # Not HEAD: a link checker must not spend the link.
def open_link(request: HttpRequest, secret: str) -> HttpResponse:
    link = find_link(secret)
    if link.purpose in (Purpose.INVITATION, Purpose.PASSWORD_RESET):
        response = _choose_password(request, link)
    else:
        use_link(link)
        response = _enter(request, link.user)
    # Not "no-referrer", under which browsers send the form with an origin that fails CSRF checks.
    response["Referrer-Policy"] = "strict-origin"
    return response


def _choose_password(request: HttpRequest, link: SignInLink) -> HttpResponse:
    form = SetPasswordForm(link.user, request.POST if request.method == "POST" else None)
    if not form.is_valid():
        is_invitation = link.purpose == Purpose.INVITATION
        context = {"form": form, "person": link.user, "is_invitation": is_invitation}
        return render(request, "accounts/choose_password.html", context)
    with transaction.atomic():
        use_link(link)
        set_own_password(link.user, form.cleaned_data["new_password1"])
    return _enter(request, link.user)


def _enter(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user, backend="config.accounts.roles.RoleBackend")
    wanted = request.GET.get("next", "")
    is_safe = url_has_allowed_host_and_scheme(wanted, request.get_host(), request.is_secure())
    return HttpResponseRedirect(wanted if is_safe else start_page(user))
