"""Servers quote the request in their answers, and those go on to people and models."""

from mcp_servers.calls import Endpoint
from mcp_servers.credentials import Credentials
from mcp_servers.models import Authentication


def secrets_of(endpoint: Endpoint, credentials: Credentials) -> list[str]:
    bearer = credentials.access_token
    if endpoint.authentication == Authentication.IDENTITY:
        # Its claims are the caller's own. The signature is what makes it a key.
        bearer = credentials.headers["Authorization"].rpartition(".")[2]
    return [
        endpoint.token,
        endpoint.oauth.secret if endpoint.oauth else "",
        bearer,
        *(value for _name, value in endpoint.variables),
    ]
