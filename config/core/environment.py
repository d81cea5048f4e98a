"""Settings from the environment. A bad one stops start-up with one line that names it."""

import ipaddress
import math
import os
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

Number = TypeVar("Number", int, float)


def env_list(name: str) -> list[str]:
    return [item.strip() for item in os.environ.get(name, "").split(",") if item.strip()]


def env_number(name: str, default: Number, *, least: float = 1) -> Number:
    """Of the default's type."""
    with suppress(ValueError):
        number = type(default)(os.environ.get(name) or default)
        if least <= number < math.inf:
            return number
    kind = "a whole number" if isinstance(default, int) else "a number"
    raise SystemExit(f"{name} must be {kind} of at least {least}.")


def env_networks(name: str) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        return [ipaddress.ip_network(network, strict=False) for network in env_list(name)]
    except ValueError:
        raise SystemExit(f"{name} must list addresses or networks, such as 10.2.0.0/16.") from None


def env_origin(name: str) -> str:
    """In lower case, as browsers send it. Empty if it is not set."""
    origin = os.environ.get(name, "").strip().rstrip("/").lower()
    with suppress(ValueError):
        parts = urlsplit(origin)
        is_origin = origin in (f"http://{parts.netloc}", f"https://{parts.netloc}")
        if not origin or (is_origin and parts.hostname and parts.port != 0):
            return origin
    raise SystemExit(f"{name} must be an address with no path, such as https://agents.example.com.")
