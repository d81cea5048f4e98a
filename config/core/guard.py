"""The one guard for addresses that people other than integrators can set."""

import ipaddress
import socket
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from config.core.validators import validate_http_address

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class AddressRefused(Exception):
    def __init__(self) -> None:
        super().__init__(
            _(
                "This is a private or local address. To allow it, an administrator adds its "
                "network to COUNTERSIGN_ALLOWED_NETWORKS."
            )
        )


def is_allowed(text: str) -> bool:
    """Public addresses are, and those in a network that the settings name."""
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        # Ways to write an IPv4 address as an IPv6 one.
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if any(address in network for network in settings.ALLOWED_NETWORKS):
        return True
    is_site_local = getattr(address, "is_site_local", False)
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def validate_guarded_address(url: str) -> None:
    """An early word for a form. What counts is the check at connecting, after the DNS look-up."""
    validate_http_address(url)
    host = urlsplit(url).hostname or ""
    try:
        is_refused = not is_allowed("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return
    if is_refused:
        raise ValidationError(str(AddressRefused()))


def _guarded_socket(address_info: Any) -> socket.socket:
    family, kind, protocol, _name, address = address_info
    try:
        allowed = is_allowed(address[0])
    except ValueError:  # A spelling such as 127.1, which only the operating system understands.
        allowed = False
    if not allowed:
        raise AddressRefused
    return socket.socket(family, kind, protocol)


def guarded_session(*, timeout_seconds: float) -> aiohttp.ClientSession:
    """A client that raises AddressRefused before it opens a socket to a refused address."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=_guarded_socket, happy_eyeballs_delay=None),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=timeout_seconds),
        headers={"User-Agent": "Countersign"},
    )
