"""What an integrator enters about an OAuth client."""

import ipaddress
import re
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


def validate_scopes(text: str) -> None:
    if not re.fullmatch(r"[ !#-\[\]-~]*", text):
        raise ValidationError(_("Use only ASCII characters, without quotes or backslashes."))


def validate_client(server: Any, *, may_register: bool) -> None:
    faults = {
        name: _("Tokens are secrets: use https://, unless it is on this host.")
        for name in ("url", "oauth_issuer")
        if _travels_in_clear(getattr(server, name))
    }
    if not server.oauth_client_id and (server.oauth_client_secret or not may_register):
        faults["oauth_client_id"] = _("Enter the client ID.")
    if not server.oauth_issuer and (server.oauth_client_id or not may_register):
        # Or else the MCP server could name any address, and be given the client's secret.
        faults["oauth_issuer"] = _("Enter the issuer that the client is registered with.")
    if faults:
        raise ValidationError(faults)


def _travels_in_clear(url: str) -> bool:
    try:
        address = urlsplit(url)
        if address.scheme != "http" or address.hostname == "localhost":
            return False
        return not ipaddress.ip_address(address.hostname or "").is_loopback
    except ValueError:
        return url.lower().startswith("http:")
