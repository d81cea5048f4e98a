"""What a request to a server carries for the person behind it."""

from dataclasses import dataclass, field

from config.accounts.caller import Caller
from mcp_servers.calls import Endpoint
from mcp_servers.models import Authentication


@dataclass(frozen=True, slots=True)
class Credentials:
    """For one person's requests. They are never stored on a client, which may serve many."""

    user: str
    headers: dict[str, str] = field(repr=False)


async def credentials_for(endpoint: Endpoint, caller: Caller, identity: str) -> Credentials:
    headers = {"X-Caller-Identity": identity}
    if endpoint.authentication == Authentication.IDENTITY:
        headers["Authorization"] = f"Bearer {identity}"
    elif endpoint.authentication == Authentication.SECRET and endpoint.token:
        value = endpoint.token if endpoint.token_header else f"Bearer {endpoint.token}"
        headers[endpoint.token_header or "Authorization"] = value
    return Credentials(caller.username, headers)
