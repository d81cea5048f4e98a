"""What a request to a server carries for the person behind it."""

from dataclasses import dataclass, field

from config.accounts.caller import Caller
from mcp_servers.calls import Endpoint, NotConnected, Rejection
from mcp_servers.models import Authentication
from mcp_servers.oauth.flows import NoToken, flows_for


@dataclass(frozen=True, slots=True)
class Credentials:
    """For one person's requests. They are never stored on a client that serves many."""

    user: str
    headers: dict[str, str] = field(repr=False)
    access_token: str = field(default="", repr=False)
    """From OAuth."""


async def credentials_for(endpoint: Endpoint, caller: Caller, identity: str) -> Credentials:
    """Raises ServerUnreachable if no token can be had."""
    headers, access_token = {"X-Caller-Identity": identity}, ""
    if endpoint.oauth:
        access_token = await flows_for(endpoint, caller).access_token()
        headers["Authorization"] = f"Bearer {access_token}"
    elif endpoint.authentication == Authentication.IDENTITY:
        headers["Authorization"] = f"Bearer {identity}"
    elif endpoint.authentication == Authentication.SECRET and endpoint.token:
        value = endpoint.token if endpoint.token_header else f"Bearer {endpoint.token}"
        headers[endpoint.token_header or "Authorization"] = value
    return Credentials(caller.username, headers, access_token)


async def credentials_for_listing(endpoint: Endpoint, caller: Caller, identity: str) -> Credentials:
    """Whoever can have no token of their own asks without one: many servers list to anyone."""
    try:
        return await credentials_for(endpoint, caller, identity)
    except (NotConnected, NoToken) as error:
        if isinstance(error, NoToken) and not (endpoint.has_token_per_user and caller.is_command):
            raise
        return Credentials(caller.username, {"X-Caller-Identity": identity})


async def renew(
    endpoint: Endpoint, caller: Caller, sent: Credentials, rejection: Rejection | None
) -> bool:
    """After a rejection, get the next request a new token. Raises ServerUnreachable."""
    if not (rejection and sent.access_token):
        return False
    return await flows_for(endpoint, caller).replace(sent.access_token, rejection)
