"""Who has connected an account, and asking those who have not."""

import re
from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.core import audit
from config.core.edits import current_actor
from config.core.installation import absolute_url
from mcp_servers.calls import Endpoint
from mcp_servers.models import OVER_HTTP, Authentication, McpServer, OAuthRecord

_ENDS_WITH_CONNECT_PAGE = re.compile(r"/connections/([-\w]+)/\Z", re.ASCII)


def servers_to_connect() -> QuerySet[McpServer]:
    return McpServer.objects.filter(
        authentication=Authentication.USER_GRANT, transport__in=OVER_HTTP
    )


def grant_of(endpoint: Endpoint, caller: Caller) -> QuerySet[OAuthRecord]:
    grants = OAuthRecord.objects.filter(kind=OAuthRecord.GRANT, setup=endpoint.oauth_setup)
    return grants.filter(user__pk=caller.id or 0)


def _usable_grant(endpoint: Endpoint, caller: Caller) -> QuerySet[OAuthRecord]:
    return (
        grant_of(endpoint, caller).filter(is_usable=True).exclude(usable_until__lte=timezone.now())
    )


def must_connect(endpoint: Endpoint, caller: Caller) -> bool:
    return endpoint.needs_grant and not _usable_grant(endpoint, caller).exists()


def is_fully_connected(endpoint: Endpoint, caller: Caller) -> bool:
    return _usable_grant(endpoint, caller).filter(missing_scopes="").exists()


def note_rejection(endpoint: Endpoint, caller: Caller, scopes: Sequence[str] | None) -> None:
    """A grant that only lacks some scopes still serves the tools that need none of them."""
    if scopes is None:
        grant_of(endpoint, caller).update(is_usable=False)
    else:
        wellformed = (scope for scope in scopes if re.fullmatch(r"[!#-\[\]-~]+", scope))
        grant_of(endpoint, caller).update(missing_scopes=" ".join(wellformed))


def request_to_connect(server_name: str) -> str:
    """A call's explanation, for the user and the model. It ends with the page's address."""
    text = _("The call was not sent: the user must first connect their own “%s” account, at")
    return f"{text % server_name} {absolute_url(reverse('connect', args=[server_name]))}"


def server_asked_for(explanation: str) -> str | None:
    """The server's name, if this is a request to connect."""
    found = _ENDS_WITH_CONNECT_PAGE.search(explanation[-100:])
    return found[1] if found else None


@receiver(post_save, sender=McpServer)
def _drop_tokens_of_earlier_setups(instance: McpServer, **_: Any) -> None:
    records = OAuthRecord.objects.filter(server_name=instance.name)
    _drop(records.exclude(setup=Endpoint.of(instance).oauth_setup), instance)


@receiver(post_delete, sender=McpServer)
def _drop_all_tokens(instance: McpServer, **_: Any) -> None:
    _drop(OAuthRecord.objects.filter(server_name=instance.name), instance)


def _drop(records: QuerySet[OAuthRecord], server: McpServer) -> None:
    users = sorted(records.filter(kind=OAuthRecord.GRANT).values_list("user__username", flat=True))
    records.delete()
    if users:
        audit.record("connection.dropped", server, actor=current_actor(), details={"users": users})
