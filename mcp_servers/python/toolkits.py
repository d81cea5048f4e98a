"""A toolkit of Python functions as catalogue rows. What its code declares cannot be edited."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from config.core.errors import Conflict, Invalid
from mcp_servers.discovery import store_definitions
from mcp_servers.models import Effect, McpServer, Tool, Transport
from mcp_servers.python.signatures import PythonTool


@dataclass(frozen=True)
class PythonToolkit:
    name: str
    description: str
    package: str
    tools: Mapping[str, PythonTool]
    settings: Mapping[str, Mapping[str, Any]]
    """By tool: the columns that the code states."""
    is_whole: bool
    """False if a function was left out for a fault."""


@transaction.atomic
def store_toolkit(toolkit: PythonToolkit) -> None:
    server = McpServer.objects.filter(name=toolkit.name).first()
    server = server or McpServer(name=toolkit.name, transport=Transport.PYTHON)
    if server.transport != Transport.PYTHON:
        raise Conflict(_("An MCP server has this name. Give the toolkit another."))
    _save(server, {"description": toolkit.description})
    store_definitions(server, [tool.definition for tool in toolkit.tools.values()])
    for row in server.tools.filter(name__in=toolkit.tools):
        _save(row, {"effect": declared_effect(row), **toolkit.settings[row.name]})


def declared_effect(tool: Tool) -> Effect | None:
    """None for an MCP server's tool, whose effect is an integrator's to set."""
    if tool.server.transport != Transport.PYTHON:
        return None
    return Effect.READ if tool.read_only_hint else Effect.WRITE


def _save(row: McpServer | Tool, values: Mapping[str, Any]) -> None:
    if not row.pk or any(getattr(row, name) != value for name, value in values.items()):
        vars(row).update(values)
        row.save()


@receiver(pre_save, sender=Tool)
def _keep_declared_effect(instance: Tool, **_kwargs: Any) -> None:
    contradicts = declared_effect(instance) not in (None, instance.effect)
    if contradicts and Tool.objects.filter(pk=instance.pk).exclude(effect=instance.effect).exists():
        message = _("The code of %s declares its effect, so it cannot be changed here.")
        raise Invalid(message % instance, field="effect")


@receiver(pre_save, sender=McpServer)
def _keep_toolkit_apart(instance: McpServer, **_kwargs: Any) -> None:
    is_toolkit = instance.transport == Transport.PYTHON
    was_toolkit = McpServer.objects.filter(pk=instance.pk, transport=Transport.PYTHON).exists()
    if instance.pk and is_toolkit != was_toolkit:
        message = _("A toolkit of Python code and an MCP server cannot become each other.")
        raise Invalid(message, field="transport")
    if is_toolkit and instance.url:
        raise Invalid(_("“%s” is Python code, so it has no address.") % instance, field="url")
