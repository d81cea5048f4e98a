"""Settings from the environment. A bad one stops start-up with one line that names it."""

import ipaddress
import math
import os
from contextlib import suppress
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import dj_database_url
import msgspec

Number = TypeVar("Number", int, float)
_Commands = dict[str, dict[Literal["command", "env"], list[str]]]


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


def env_choice(name: str, default: str, *others: str) -> str:
    """In the case that the choices have, however it was written."""
    choices = {choice.lower(): choice for choice in (default, *others)}
    if chosen := choices.get((os.environ.get(name, "").strip() or default).lower()):
        return chosen
    raise SystemExit(f"{name} must be {' or '.join(sorted(choices.values()))}.")


def env_switch(name: str, default: bool) -> bool:
    return env_choice(name, str(int(default)), "0", "1") == "1"


def env_time_zone(name: str) -> str:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(os.environ[name]).key if os.environ.get(name) else "UTC"
    raise SystemExit(f"{name} must name a time zone, such as Europe/Berlin.")


def env_commands(name: str) -> dict[str, dict[str, list[str]]]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(os.environ.get(name) or "{}", type=_Commands)
    example = '{"erp": {"command": ["program", "argument"], "env": ["VARIABLE"]}}'
    raise SystemExit(f"{name} must be JSON such as {example}.")


def env_database(name: str) -> dict[str, Any]:
    """The address is never quoted: it holds a password."""
    with suppress(ValueError):
        return dict(dj_database_url.parse(os.environ[name], conn_health_checks=True))
    raise SystemExit(
        f"{name} must be an address such as postgresql://USER:PASSWORD@HOST/NAME. "
        "Percent-encode any / ? # or @ in the password."
    )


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
