"""Which scope each REST call needs. A call that is not listed here needs `manage`."""

import re
from collections.abc import Mapping
from typing import Any

from config.accounts.models import Scope
from config.accounts.tokens import AGENT_CHECKED_LATER

RUN, APPROVE, READ, MANAGE = Scope.RUN, Scope.APPROVE, Scope.READ, Scope.MANAGE

_CALLS_OF_ONE_AGENT = {
    r"runs/<>(/(trace|cancel|continue|feedback))?": (RUN,),
    r"files(/<>(/content)?)?": (RUN,),
    r"calls/<>/result\.xlsx": (RUN,),
    r"(approvals|batches)(/<>(/rows)?)?": (RUN, APPROVE),
    r"(approvals|batches)/<>/withdraw": (RUN,),
    r"(approvals|batches)/<>/(decision|outcome|resume)": (APPROVE,),
}
"""Their paths name no agent, so their own queries keep to the agents of the token."""

_CALLS = {
    **_CALLS_OF_ONE_AGENT,
    r"agents/<>/(sessions|memory)(/.*)?": (RUN,),
    r"agents/<>/components": (RUN,),
    r"access-offers|access-requests/<>/withdraw": (RUN,),
    r"access-requests(/<>)?": (RUN, APPROVE),
    r"access-requests/<>/(grant|decline|revoke)": (APPROVE,),
    r"usage": (RUN,),
    r"reviews/<>/(approve|reject)": (APPROVE,),
    r"reviews(/<>)?": (APPROVE, MANAGE),
}


def needs_of(
    method: str, route: str, values: Mapping[str, Any]
) -> tuple[tuple[Scope, ...], str | None]:
    """The scopes of which a call needs one, and its agent. `route` is as in the URLconf."""
    path = re.sub(r"<[^>]*>", "<>", route).removeprefix("api/v1/")
    pattern = next((pattern for pattern in _CALLS if re.fullmatch(pattern, path)), "")
    scopes = _CALLS.get(pattern, (MANAGE,))
    if method in ("GET", "HEAD"):
        scopes = (*scopes, READ)
    if pattern in _CALLS_OF_ONE_AGENT:
        return scopes, AGENT_CHECKED_LATER
    return scopes, values.get("slug") if path.startswith("agents/<>") else None
