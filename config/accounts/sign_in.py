"""Who may sign in, who is behind a page's request, and where they start."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseRedirect, parse_cookie
from django.http.response import HttpResponseBase
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from config.accounts.caller import Caller
from config.accounts.confinement import present_confinement
from config.accounts.models import User
from config.accounts.roles import ROLES
from config.accounts.sign_in_models import CompanyAccount
from config.core import audit, open_streams
from config.core.errors import Forbidden, NotAuthenticated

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
    open_streams.held_by(user.pk)
    request.user = user
    return request


def _signed_out() -> NotAuthenticated:
    return NotAuthenticated(_("You have been signed out. Reload the page to sign in again."))


def has_company_account(user: User) -> bool:
    provider = settings.OIDC
    accounts = CompanyAccount.objects.filter(user=user)
    return provider is not None and accounts.filter(issuer=provider.issuer).exists()


def may_use_password(user: User) -> bool:
    """Not with a company account: a password would outlast it, and keep its groups."""
    return settings.PASSWORD_SIGN_IN and not has_company_account(user)


def require_may_use_password(user: User) -> None:
    if not may_use_password(user):
        raise Forbidden(_("This person signs in with a company account, not with a password."))


def require_may_sign_in(user: User) -> None:
    if user.is_service_account:
        raise Forbidden(_("A service account cannot sign in."))
    if not user.is_active:
        raise Forbidden(_("This account is deactivated. Ask an administrator."))


def enter(request: HttpRequest, user: User, wanted: str, *, by: str) -> HttpResponseRedirect:
    """The last step of every way in."""
    require_may_sign_in(user)
    auth.login(request, user, backend="config.accounts.roles.RoleBackend")
    # A fixed end, which no later change to the session moves: groups are read only at sign-in.
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))
    request.session.clear_expired()
    audit.record("user.signed_in", user, actor=user.username, details={"by": by})
    return HttpResponseRedirect(our_page(wanted, request) or start_page(user))


def our_page(address: str, request: HttpRequest) -> str:
    """The address, or nothing if it leads to another site."""
    is_ours = url_has_allowed_host_and_scheme(address, request.get_host(), request.is_secure())
    return address if is_ours and address.isprintable() and len(address) <= 2000 else ""


def may_open_console(user: User) -> bool:
    return Caller.of(user).has_role(*ROLES)


def start_page(user: User) -> str:
    return "/admin/" if may_open_console(user) else "/chat/"


def describe_attempt(username: str | None, ip_address: str | None, *_rest: object) -> str:
    """How the log names a sign-in attempt."""
    return f"{username!r} from {ip_address}"
