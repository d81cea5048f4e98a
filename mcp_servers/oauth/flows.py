"""Getting tokens, with the SDK's OAuth client.

It is never put on an MCP request, where it would send the request again after a 401.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial

import httpx2
from mcp.client import oauth

from config.accounts.caller import Caller
from config.core import audit
from config.core.database import in_database
from config.core.identity import live_signer
from config.core.installation import read_live_stamp
from mcp_servers.calls import Endpoint, NotConnected, Rejection, ServerUnreachable
from mcp_servers.models import Authentication
from mcp_servers.oauth.grants import note_rejection
from mcp_servers.oauth.requests import TIMEOUT_SECONDS, OAuthTransport
from mcp_servers.oauth.store import DatabaseStore


class NoToken(ServerUnreachable):
    """It is never the MCP server's fault, so it does not count toward its breaker."""

    def __init__(self, why: str) -> None:
        super().__init__(why, is_down=False)


class Flows:
    """For one caller and one server. Each method raises NotConnected or NoToken."""

    def __init__(self, endpoint: Endpoint, caller: Caller) -> None:
        self._endpoint, self._caller = endpoint, caller
        is_personal = endpoint.has_token_per_user
        transport = OAuthTransport(endpoint, self._identity_for if is_personal else None)
        self._app = oauth.OAuthApp(
            "Countersign",
            store=DatabaseStore(endpoint, caller.id if is_personal else None),
            server_settings={endpoint.url: self._settings()},
            http_client_factory=partial(httpx2.AsyncClient, transport=transport, trust_env=False),
        )
        # An exchanged token may state the caller's groups, so it is not used once they change.
        is_exchanged = endpoint.authentication == Authentication.TOKEN_EXCHANGE
        with _in_our_words():
            self._auth = self._app.auth(
                endpoint.url,
                user_id=str(caller.id or caller.username) if is_personal else "everyone",
                account=repr(sorted(caller.groups)) if is_exchanged else None,
            )

    async def access_token(self) -> str:
        """One that has not expired, refreshed first if need be."""
        if self._endpoint.needs_grant and self._caller.is_command:
            raise NotConnected
        with _in_our_words():
            return await self._auth.get_access_token()

    async def replace(self, token: str, rejection: Rejection) -> bool:
        """Get another token than the rejected one. False if no other would help."""
        response = httpx2.Response(
            rejection.status,
            headers=[(b"WWW-Authenticate", rejection.challenge.encode("ascii", "ignore"))],
        )
        challenge = oauth.Challenge.from_response(response, self._endpoint.url)
        if challenge is None:
            return False
        try:
            with _in_our_words():
                await self._auth.get_access_token(rejected_token=token, challenge=challenge)
        except NotConnected:
            scopes = challenge.scopes if challenge.insufficient_scope else None
            await in_database(note_rejection, self._endpoint, self._caller, scopes)
            raise
        return True

    async def start(self, *, browser: str, callback: str, then: str, scopes: Sequence[str]) -> str:
        """The address at which the user signs in and agrees."""
        with _in_our_words():
            request = await self._auth.start_authorization(
                session_id=browser,
                redirect_uri=callback,
                data={"then": then},
                additional_scopes=scopes,
            )
        return request.url

    async def finish(self, callback_url: str, *, browser: str) -> oauth.AuthorizationResult:
        """Raises the SDK's OAuthError, which knows where the user came from."""
        user_id = self._auth.user_id
        return await self._app.finish_authorization(
            callback_url, user_id=user_id, session_id=browser
        )

    async def forget(self) -> bool:
        """Delete the grant. True if its issuer has revoked it too."""
        with _in_our_words():
            return await self._auth.delete_tokens()

    def _settings(self) -> oauth.ServerSettings:
        client = self._endpoint.oauth
        assert client
        grants: dict[str, oauth.Grant] = {
            Authentication.CLIENT_CREDENTIALS: oauth.client_credentials,
            Authentication.TOKEN_EXCHANGE: self._exchange,
        }
        grant = grants.get(self._endpoint.authentication)
        if grant and not client.issuer:  # A bundle asks for tools before its server is validated.
            raise NoToken("its OAuth issuer and client have not been entered")
        registered = oauth.RegisteredClient(
            issuer=client.issuer, client_id=client.client_id, client_secret=client.secret or None
        )
        return oauth.ServerSettings(
            client=registered if client.client_id else None,
            issuer=client.issuer or None,
            grant=grant,
            scopes=client.scopes if client.scopes or grant else None,
            token_timeout=TIMEOUT_SECONDS,
        )

    async def _exchange(self, context: oauth.GrantContext) -> Mapping[str, str]:
        """RFC 8693. Not the identity of the call at hand: the token will serve later calls too."""
        return {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token": await self._identity_for(context.issuer),
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "requested_token_type": "urn:ietf:params:oauth:token-type:access_token",
        }

    async def _identity_for(self, audience: str) -> str:
        signer = await in_database(lambda: live_signer(read_live_stamp()))
        caller = self._caller
        return signer.sign(
            {"sub": caller.username, "aud": audience, "groups": sorted(caller.groups)}
        )


# Kept, so that calls which need the same token at once wait for one request.
_kept = lru_cache(maxsize=1024)(Flows)


def flows_for(endpoint: Endpoint, caller: Caller) -> Flows:
    return _kept(endpoint, caller if endpoint.has_token_per_user else Caller(None, audit.SYSTEM))


_EXPLANATIONS = {
    "access_denied": "access was not allowed",
    "unknown_state": "this sign-in has expired, or was started by someone else",
    "wrong_session": "this sign-in was started in another browser",
    "resource_mismatch": "the server's metadata is for another address than its own",
    "insecure_server_url": "tokens are sent only over https://, unless it is on this host",
}


def explain(error: oauth.OAuthError) -> str:
    """The SDK's messages hold no secret. An issuer's own description may, so it is left out."""
    if isinstance(error, oauth.PreRegistrationRequiredError):
        return "its issuer needs a registered client, which an integrator must enter"
    return _EXPLANATIONS.get(error.reason) or f"no token could be had ({str(error)[:300]})"


@contextmanager
def _in_our_words() -> Iterator[None]:
    try:
        yield
    except oauth.AuthorizationRequiredError:
        raise NotConnected from None
    except oauth.OAuthError as error:
        raise NoToken(explain(error)) from None
