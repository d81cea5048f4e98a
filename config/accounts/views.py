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
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from config.accounts.forms import LanguageForm, SignInForm
from config.accounts.language import remember_in_browser
from config.accounts.links import Purpose, find_link, use_link
from config.accounts.models import SignInLink, User
from config.accounts.profile import change_own_details, set_own_password
from config.accounts.sign_in import start_page
from config.core.errors import Invalid


class SignInView(LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get_default_redirect_url(self) -> str:
        return start_page(cast(User, self.request.user))

    def form_valid(self, form: Any) -> HttpResponse:
        """A language chosen on this page becomes that of a person who has none yet."""
        person = form.get_user()
        chosen = LanguageForm({"language": self.request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME)})
        if not person.language and chosen.is_valid():
            change_own_details(person, **chosen.cleaned_data)
        return super().form_valid(form)


@require_POST
def switch_language(request: HttpRequest) -> HttpResponse:
    form = LanguageForm(request.POST)
    if not form.is_valid():
        raise Invalid(_("Choose one of the languages that are offered."))
    if isinstance(request.user, User):
        change_own_details(request.user, **form.cleaned_data)
    # The console's switch names no page to go back to.
    wanted = request.POST.get("next") or request.headers.get("Referer", "")
    response = HttpResponseRedirect(wanted if _is_ours(wanted, request) else "/")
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
    return HttpResponseRedirect(wanted if _is_ours(wanted, request) else start_page(user))


def _is_ours(address: str, request: HttpRequest) -> bool:
    return url_has_allowed_host_and_scheme(address, request.get_host(), request.is_secure())
