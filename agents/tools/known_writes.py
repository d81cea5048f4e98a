"""A write stays known as one under any server name, and any spelling of the server's address."""

import re
from typing import Any
from urllib.parse import unquote, urlsplit

from django.db.models import Q, QuerySet
from django.db.models.signals import pre_save
from django.dispatch import receiver

from mcp_servers.connectors.operations import request_line
from mcp_servers.models import Effect, McpServer, Tool, Transport

_DEFAULT_PORTS = {"http": 80, "https": 443}


def has_been_a_write(tool: Tool) -> bool:
    namesake = Q(name=tool.name, server_id__in=_servers_ever_at(tool.server))
    return _writes().filter(Q(id=tool.pk) | namesake).exists() or _is_a_get_that_writes(tool)


def _is_a_get_that_writes(tool: Tool) -> bool:
    """An integrator names an HTTP tool, so it is known by its request as well."""
    if tool.server.transport != Transport.REST:
        return False
    marked = _writes().filter(read_only_hint=True, server_id__in=_servers_ever_at(tool.server))
    method, path = _request_of(tool.input_schema)
    others = map(_request_of, marked.values_list("input_schema", flat=True))
    # Two servers at one host may divide the same path between address and tool differently.
    return any(m == method and (p.endswith(path) or path.endswith(p)) for m, p in others)


def _request_of(schema: dict[str, Any]) -> tuple[str, str]:
    method, path = request_line(schema)
    return method, "/" + unquote(re.sub(r"\{.*?\}", "{}", path)).lower().strip("/")


def _writes() -> QuerySet[Any]:
    return Tool.history.filter(effect=Effect.WRITE)


def _servers_ever_at(server: McpServer) -> set[int]:
    """From the history, so that moving or deleting a server does not clear its writes."""
    here = _origin(server.transport, server.url)
    addresses = McpServer.history.order_by().values_list("id", "transport", "url").distinct()
    return {pk for pk, transport, url in addresses if _origin(transport, url) == here}


def _origin(transport: str, url: str) -> tuple[str, int | None] | None:
    """None for whatever runs on this host. A path or a query may well be ignored by a server."""
    if transport in (Transport.STDIO, Transport.PYTHON):
        return None
    address = urlsplit(url)
    return (address.hostname or "").rstrip("."), address.port or _DEFAULT_PORTS.get(address.scheme)


@receiver(pre_save, sender=McpServer)
def _recheck_reads_on_a_move(instance: McpServer, **_kwargs: Any) -> None:
    address = {name: getattr(instance, name) for name in ("transport", "url", "command")}
    if not McpServer.objects.filter(pk=instance.pk).exclude(**address).exists():
        return
    there = _writes().filter(server_id__in=_servers_ever_at(instance) - {instance.pk})
    still_writes = there.exclude(id__in=Tool.objects.filter(effect=Effect.READ).values("pk"))
    reads = instance.tools.filter(effect=Effect.READ, name__in=still_writes.values("name"))
    for tool in reads.select_for_update(no_key=True).order_by("pk"):
        tool.effect = Effect.WRITE
        tool.save()


@receiver(pre_save, sender=Tool)
def _recheck_a_read_with_another_request(instance: Tool, **_kwargs: Any) -> None:
    if instance.effect != Effect.READ or instance.server.transport != Transport.REST:
        return
    stored = Tool.objects.filter(pk=instance.pk).first()
    is_another = stored and _request_of(stored.input_schema) != _request_of(instance.input_schema)
    if is_another and _is_a_get_that_writes(instance):
        instance.effect = Effect.WRITE
