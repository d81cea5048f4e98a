"""The trip to the provider and back, made with allauth's OIDC client.

None of allauth's views is mounted, and its tables stay empty: `people.py` decides who someone is.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jwt
import requests
from allauth.socialaccount.internal import jwtkit
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from config.accounts.oidc.provider import Provider, is_protected
from config.core.errors import Forbidden, Invalid, Refusal, Unavailable

logger = logging.getLogger(__name__)

CLOCK_SKEW_SECONDS = 60
# No shared-secret algorithm, and not "none".
_ALGORITHMS = ["EdDSA", *(f"{kind}{n}" for kind in ("RS", "PS", "ES") for n in (256, 384, 512))]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri", "userinfo_endpoint")
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError)
"""What allauth raises on JSON that is not what the standard describes."""


class BadAnswer(Refusal):
    status = 502
    code = "bad_answer"


class _Adapter(OpenIDConnectOAuth2Adapter):
    def __init__(self, request: HttpRequest, provider: Provider) -> None:
        super().__init__(request, "company")
        self.provider = provider

    def get_provider(self) -> "_Client":
        options = {
            "server_url": f"{self.provider.issuer.rstrip('/')}/.well-known/openid-configuration",
            "scope": self.provider.scopes,
            "oauth_pkce_enabled": True,
        }
        app = SocialApp(
            provider=_Client.id,
            provider_id=self.provider_id,
            client_id=self.provider.client_id,
            secret=self.provider.client_secret,
            settings=options,
        )
        client = _Client(self.request, app)
        client.adapter = self
        return client

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return request.build_absolute_uri(settings.PUBLIC_URL + reverse("oidc-callback"))

    @property
    def openid_config(self) -> dict[str, Any]:
        config = super().openid_config
        if config["issuer"] != self.provider.issuer:
            raise OAuth2Error(f"Its metadata names the issuer {config['issuer']!r}.")
        if not all(is_protected(config[name]) for name in _ENDPOINTS if name in config):
            raise OAuth2Error("Its metadata names an endpoint without https.")
        return config

    @property
    def basic_auth(self) -> bool:
        # The standard's default for a provider that lists no method.
        is_listed = "token_endpoint_auth_methods_supported" in self.openid_config
        return not is_listed or super().basic_auth

    def verified_claims(self, tokens: dict[str, Any], nonce: str) -> dict[str, Any]:
        """allauth's own step checks neither signature nor nonce, nor that userinfo is of `sub`."""
        id_token, config = tokens["id_token"], self.openid_config
        _algorithm, key = jwtkit.fetch_key(id_token, config["jwks_uri"], jwtkit.lookup_kid_jwk)
        claims = jwt.decode(
            id_token,
            key,
            _ALGORITHMS,
            audience=self.provider.client_id,
            issuer=self.provider.issuer,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "sub"]},
        )
        if claims.get("nonce") != nonce:
            raise OAuth2Error("The ID token has another nonce.")
        if claims.get("azp", self.provider.client_id) != self.provider.client_id:
            raise OAuth2Error("The ID token was issued to another client.")
        if not (0 < len(claims["sub"]) <= 255 and claims["sub"].isprintable()):
            raise OAuth2Error("The ID token's subject is not valid.")
        if "userinfo_endpoint" not in config:
            return claims
        more = self._fetch_user_info(tokens["access_token"])
        if more["sub"] != claims["sub"]:
            raise OAuth2Error("Its userinfo is about another subject.")
        return more | claims


class _Client(OpenIDConnectProvider):
    adapter: _Adapter

    def get_oauth2_adapter(self, request: HttpRequest) -> _Adapter:
        return self.adapter


def leave_for(provider: Provider, request: HttpRequest, wanted: str) -> HttpResponse:
    nonce = {"nonce": secrets.token_urlsafe(24)}
    client = _Adapter(request, provider).get_provider()
    with _explained():
        return client.redirect(request, "login", wanted, data=nonce, auth_params=dict(nonce))


def return_from(provider: Provider, request: HttpRequest) -> tuple[dict[str, Any], str]:
    """The person's claims, and the page that they wanted."""
    adapter = _Adapter(request, provider)
    client = adapter.get_provider()
    try:
        state = client.unstash_redirect_state(request, request.GET.get("state", ""))
    except PermissionDenied:
        message = _("This sign-in took too long, or was started in another browser. Try again.")
        raise Invalid(message) from None
    if request.GET.get("error") == "access_denied":
        raise Forbidden(_("The sign-in was cancelled, or your company does not allow it."))
    with _explained():
        if "code" not in request.GET:
            reasons = [request.GET.get(name, "")[:300] for name in ("error", "error_description")]
            raise OAuth2Error(f"It sent no code: {reasons}")
        exchange = adapter.get_client(request, client.app)
        tokens = exchange.get_access_token(request.GET["code"], state["pkce_code_verifier"])
        return adapter.verified_claims(tokens, state["data"]["nonce"]), state.get("next", "")


@contextmanager
def _explained() -> Iterator[None]:
    """The page says what kind of failure it was. The detail is for the log."""
    try:
        yield
    except (OAuth2Error, OSError, jwt.PyJWTError, *_WRONG_SHAPE) as error:
        logger.warning("Company sign-in failed. %s: %.500s", type(error).__name__, error)
        if _is_outage(error):
            message = _("Your company's sign-in service does not answer. Try again in a moment.")
            raise Unavailable(message) from None
        message = _(
            "The answer of your company's sign-in service was not accepted. "
            "If it happens again, tell an administrator: the server's log says why."
        )
        raise BadAnswer(message) from None


def _is_outage(error: Exception) -> bool:
    if isinstance(error, requests.HTTPError):
        return error.response is not None and error.response.status_code >= 500
    return isinstance(error, requests.ConnectionError | requests.Timeout)
