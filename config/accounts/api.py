from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.scopes import needs_of
from config.accounts.tokens import authenticate_bearer


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Caller]:
        match = request.resolver_match
        assert match is not None
        scopes, agent = needs_of(request.method or "", match.route, match.kwargs)
        header = request.headers.get("Authorization", "")
        caller, _stamp = authenticate_bearer(header, *scopes, agent=agent)
        # Views use the caller. DRF and history need only a user's id and name.
        return User(pk=caller.id, username=caller.username), caller


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def caller_of(request: Request) -> Caller:
    assert isinstance(request.auth, Caller)
    return request.auth
