"""How a model, a server or a tool is doing, in a few words. Nothing here calls any of them."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.llm.endpoint import ModelEndpoint, breaker_subject
from agents.models import LanguageModel, StopSwitch
from config.core.breakers import CLOSED, live_breakers
from config.core.console.markup import Tone
from config.core.installation import read_live_stamp
from mcp_servers.calls import Endpoint
from mcp_servers.models import Effect, McpServer, Tool

Scope = StopSwitch.Scope


@dataclass(frozen=True, slots=True)
class Health:
    tone: Tone
    text: str
    error: str = ""
    """Set if it is failing, as opposed to being switched off."""


class Checkup:
    """The breakers and stop switches of this moment, read once for any number of rows."""

    def __init__(self) -> None:
        self._breakers = live_breakers(read_live_stamp())
        self._stopped = set(StopSwitch.objects.values_list("scope", "target"))

    def is_stopped(self, scope: str, target: str = "") -> bool:
        return (scope, target) in self._stopped

    def of_model(self, model: LanguageModel) -> Health:
        if variable := ModelEndpoint.of(model).missing_variable:
            why = _("The environment variable %s is not set.") % variable
            return Health("bad", _("Has no key"), why)
        return self._failure(breaker_subject(model.name)) or Health("good", model.model)

    def of_server(self, server: McpServer) -> Health:
        if not server.online:
            return Health("warn", _("Offline"))
        if self.is_stopped(Scope.SERVER, server.name):
            return Health("bad", _("Stopped"))
        if server.discovery_error:
            return Health("bad", _("Failing"), server.discovery_error)
        return self._failure(Endpoint.of(server).breaker_subject) or Health("good", _("Online"))

    def of_tool(self, tool: Tool) -> Health:
        is_write = tool.effect != Effect.READ
        if self.is_stopped(Scope.TOOL, tool.key) or (
            is_write and self.is_stopped(Scope.ALL_WRITES)
        ):
            return Health("bad", _("Stopped"))
        if not tool.listed:
            return Health("bad", _("No longer offered"))
        if not tool.enabled:
            return Health("warn", _("Disabled"))
        if tool.changed_definition:
            return Health("warn", _("Change not accepted"))
        if tool.effect == Effect.UNCLASSIFIED:
            return Health("warn", _("Effect not set"))
        if self.of_server(tool.server).tone != "good":
            return Health("plain", _("Depends on its server"))
        return Health("good", str(tool.get_effect_display()))

    def _failure(self, subject: str) -> Health | None:
        """A breaker that has opened stays a failure until something succeeds."""
        breaker = self._breakers.get(subject, CLOSED)
        return Health("bad", _("Failing"), breaker.error) if breaker.open_until else None
