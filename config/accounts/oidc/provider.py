"""The provider's settings. `config.settings` reads them, so nothing here may need Django."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

PREFIX = "COUNTERSIGN_OIDC_"
NEW_PEOPLE = ("all", "mapped", "none")


@dataclass(frozen=True)
class Provider:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    name: str
    scopes: tuple[str, ...]
    username_claim: str
    groups_claim: str
    groups_by_value: Mapping[str, frozenset[str]]
    new_people: str

    @property
    def mapped_groups(self) -> frozenset[str]:
        return frozenset().union(*self.groups_by_value.values())


def read_provider(environment: Mapping[str, str]) -> Provider | None:
    def setting(name: str, default: str = "") -> str:
        return environment.get(PREFIX + name, "").strip() or default

    issuer, client_id, secret = map(setting, ("ISSUER", "CLIENT_ID", "CLIENT_SECRET"))
    if not (issuer or client_id or secret):
        return None
    if not (issuer and client_id and secret):
        raise SystemExit(f"Set all of {PREFIX}ISSUER, _CLIENT_ID and _CLIENT_SECRET, or none.")
    if not is_protected(issuer):
        raise SystemExit(f"{PREFIX}ISSUER must be an https:// address, unless it is on loopback.")
    if setting("NEW_PEOPLE", "all") not in NEW_PEOPLE:
        raise SystemExit(f"{PREFIX}NEW_PEOPLE must be all, mapped or none.")
    scopes = setting("SCOPES", "profile email").replace(",", " ").split()
    return Provider(
        issuer=issuer,
        client_id=client_id,
        client_secret=secret,
        name=setting("NAME"),
        scopes=("openid", *scopes),
        username_claim=setting("USERNAME_CLAIM", "preferred_username"),
        groups_claim=setting("GROUPS_CLAIM", "groups"),
        groups_by_value=_read_map(setting("GROUPS", "{}")),
        new_people=setting("NEW_PEOPLE", "all"),
    )


def is_protected(url: object) -> bool:
    """Whether what is sent to an address is safe from eavesdroppers."""
    try:
        address = urlsplit(str(url))
    except ValueError:
        return False
    is_loopback = address.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(address.hostname) and address.scheme in ("https", is_loopback and "http")


def _read_map(text: str) -> dict[str, frozenset[str]]:
    example = '{"Finance-Treasury": "treasury", "Ops": ["operators", "publishers"]}'
    problem = SystemExit(f"{PREFIX}GROUPS must be JSON like {example}.")
    try:
        written = json.loads(text).items()
    except (ValueError, AttributeError):
        raise problem from None
    lists = {value: names if isinstance(names, list) else [names] for value, names in written}
    for names in lists.values():
        if not all(isinstance(name, str) and 0 < len(name) <= 150 for name in names):
            raise problem
    return {value: frozenset(names) for value, names in lists.items()}
