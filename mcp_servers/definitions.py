"""A tool whose server has changed its definition is denied until a person accepts the change."""

from collections.abc import Callable, Iterable
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.edits import acting_as
from config.core.errors import Conflict, Problems
from mcp_servers.connectors.operations import only_reads
from mcp_servers.models import OPERATION, Effect, Tool

Objector = Callable[[Tool], Iterable[str]]

_objectors: list[Objector] = []


def may_object_to_changes(objector: Objector) -> Objector:
    """Register a function that gives reasons not to accept a tool's `changed_definition`."""
    _objectors.append(objector)
    return objector


def objections_to(tool: Tool) -> list[str]:
    return list(dict.fromkeys(reason for objector in _objectors for reason in objector(tool)))


@transaction.atomic
def accept_definition(tool_id: int, *, actor: Caller, reviewed_hash: str) -> Tool:
    """The change is live: published versions use the new definition from their next step."""
    actor.require_role(INTEGRATORS)
    tool = Tool.objects.select_for_update(no_key=True).order_by().get(pk=tool_id)
    if tool.offered_hash != reviewed_hash:
        raise Conflict(_("The server has changed this tool again. Review it once more."))
    if tool.changed_definition:
        if objections := objections_to(tool):
            raise Problems(objections)
        if tool.server.is_connector:
            _follow_operation(tool, tool.changed_definition["input_schema"])
        tool.description = tool.changed_definition["description"]
        tool.input_schema = tool.changed_definition["input_schema"]
        tool.changed_definition = None
        with acting_as(actor.username):
            tool.save()
    return tool


def _follow_operation(tool: Tool, new_schema: dict[str, Any]) -> None:
    """Whoever marked it as a read did so for the request that it was then."""
    tool.read_only_hint = only_reads(tool.server.transport, new_schema)
    is_another = new_schema.get(OPERATION) != tool.input_schema.get(OPERATION)
    if is_another and not tool.read_only_hint:
        tool.effect = Effect.WRITE
