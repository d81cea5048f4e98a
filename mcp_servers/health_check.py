"""The health check: each online server is asked for its tools about once a minute.

A connector has none to list, and is only probed.
"""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Unavailable
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer, Transport

CHECK_EVERY = timedelta(minutes=1)


def servers_due() -> QuerySet[McpServer]:
    since = timezone.now() - CHECK_EVERY
    due = Q(checked_at__lte=since) | Q(checked_at=None, created_at__lte=since)
    return McpServer.objects.filter(due, online=True).exclude(transport=Transport.PYTHON)


def check_server(server_id: int) -> None:
    if servers_due().filter(pk=server_id).update(checked_at=timezone.now()):
        with suppress(Unavailable):  # It is stored on the server's row.
            discover_tools(McpServer.objects.get(pk=server_id), actor=Caller.command(audit.SYSTEM))
