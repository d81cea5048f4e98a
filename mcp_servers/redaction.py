"""Servers quote the request in their answers, and those go on to people and models."""

import json
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from mcp_servers.calls import Endpoint
from mcp_servers.credentials import Credentials
from mcp_servers.models import Authentication

SHORTEST_SECRET = 6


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


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    forms = {
        form
        for value in secrets
        for form in (
            value,
            value.rpartition(" ")[2],
            quote(value),
            quote_plus(value),
            json.dumps(value)[1:-1],
        )
        if len(form) >= SHORTEST_SECRET
    }
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "…")
    return text
