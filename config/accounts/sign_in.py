"""Who is behind a page's request, and where they start."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, parse_cookie
from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from config.accounts.caller import Caller
from config.accounts.confinement import present_confinement
from config.accounts.models import User
from config.accounts.roles import ROLES
from config.core.errors import NotAuthenticated

PageView = Callable[..., HttpResponseBase]


class SignedInRequest(HttpRequest):
    user: User


def signed_in(view: PageView) -> PageView:
    """Like `login_required`, but a form sent by htmx is refused in place, with its text kept."""

    @wraps(view)
    def guarded(request: HttpRequest, **route: Any) -> HttpResponseBase:
        if request.user.is_authenticated:
            return view(request, **route)
        if "HX-Request" in request.headers:
            raise _signed_out()
        return redirect_to_login(request.get_full_path())

    return never_cache(guarded)


def request_from_headers(cookie: str, accept_language: str) -> SignedInRequest:
    """For a stream, which Django's middleware never sees: the person behind a session cookie."""
    request = SignedInRequest()
    request.COOKIES = parse_cookie(cookie)
    request.META["HTTP_ACCEPT_LANGUAGE"] = accept_language
    key = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    confinement = present_confinement()
    user = confinement.user if confinement else auth.get_user(request)
    if not isinstance(user, User):
        raise _signed_out()
    request.user = user
    return request


def _signed_out() -> NotAuthenticated:
    return NotAuthenticated(_("You have been signed out. Reload the page to sign in again."))


def may_open_console(user: User) -> bool:
    return Caller.of(user).has_role(*ROLES)


def start_page(user: User) -> str:
    return "/admin/" if may_open_console(user) else "/chat/"


def describe_attempt(username: str | None, ip_address: str | None, *_rest: object) -> str:
    """How the log names a sign-in attempt."""
    return f"{username!r} from {ip_address}"
