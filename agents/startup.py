"""What `serve` does about agents before it listens: publish those from code, then check all."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import pydantic
from django.db import transaction
from django.utils.translation import gettext as _

from agents.checks import quorum_problems
from agents.code.failures import Failures, agent_called
from agents.code.loading import BUILT_IN_MIDDLEWARE, Code
from agents.code.sync import find_releases, sync_code
from agents.compiled import compile_snapshot
from agents.llm.endpoint import ModelEndpoint
from agents.models import Agent, AgentVersion, CatalogueRule, LanguageModel, StopSwitch
from agents.rules.sign_off import Signers, SignOff
from agents.snapshot import Snapshot, ToolPin
from config.accounts.caller import Caller
from config.core.setup import one_process_at_a_time
from mcp_servers.models import McpServer, Transport, definition_hash


@dataclass(frozen=True)
class StartUp:
    published: list[AgentVersion]
    failures: list[str]


def prepare_agents(
    code: Code, *, actor: Caller, strict: bool = False, update_live: bool = False
) -> StartUp:
    """If `strict`, any failure leaves all as it was, for the processes that are still serving."""
    failures = Failures(code.failures)
    with one_process_at_a_time():
        releases = find_releases(code, failures, actor=actor, update_live=update_live)
        with transaction.atomic():
            published = sync_code(code, releases, failures, actor=actor, update_live=update_live)
            failures += check_live_agents(code)
            if strict and failures:
                transaction.set_rollback(True)
                published = []
    return StartUp(published, list(dict.fromkeys(failures)))


def check_live_agents(code: Code) -> list[str]:
    """It contacts no server. A stopped agent is left out: that is how one is retired."""
    stopped = StopSwitch.objects.filter(scope=StopSwitch.Scope.AGENT).values("target")
    agents = Agent.objects.exclude(current_version=None).exclude(slug__in=stopped)
    surroundings, failures = _Surroundings(code), Failures()
    compiled_pins: dict[str, ToolPin] = {}
    for slug, package, number, content in agents.order_by("slug").values_list(
        "slug", "code_source__package", "current_version__number", "current_version__content"
    ):
        try:
            snapshot = Snapshot.model_validate(content)
            _compile(snapshot, compiled_pins)
        except Exception as error:  # Whatever one version holds, the others must be checked.
            parts = {"number": number, "why": _why(error)}
            causes = [_("Version %(number)d does not compile: %(why)s") % parts]
        else:
            causes = list(surroundings.problems_of(snapshot))
        for cause in causes:
            failures.add(agent_called(slug, package), cause)
    return failures


def _compile(snapshot: Snapshot, compiled_pins: dict[str, ToolPin]) -> None:
    """Tools are most of the work, and agents share them, so an equal one is not compiled again."""
    new = tuple(pin for pin in snapshot.tools if compiled_pins.get(pin.key) != pin)
    compile_snapshot(snapshot.model_copy(update={"tools": new}))
    compiled_pins.update((pin.key, pin) for pin in new)


def _why(error: Exception) -> str:
    if isinstance(error, pydantic.ValidationError):
        return "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
    return repr(error)


class _Surroundings:
    """What versions depend on, read once for all of them."""

    def __init__(self, code: Code) -> None:
        self.models = {row.name: ModelEndpoint.of(row) for row in LanguageModel.objects.all()}
        toolkits = McpServer.objects.filter(transport=Transport.PYTHON)
        self.toolkits = set(toolkits.values_list("name", flat=True))
        self.definitions = {key: tool.definition.hash for key, tool in code.tools.items()}
        self.middleware = BUILT_IN_MIDDLEWARE | code.middleware
        self.catalogue_rules: dict[str, list[SignOff]] = defaultdict(list)
        for row in CatalogueRule.objects.select_related("tool__server", "approvers", "escalate_to"):
            self.catalogue_rules[row.tool.key].append(row.as_rule())
        self.reachable: dict[tuple[Signers, ...], bool] = {}

    def problems_of(self, snapshot: Snapshot) -> Iterator[str]:
        name = snapshot.model.name
        if name not in self.models:
            yield _("There is no model “%s”.") % name
        elif variable := self.models[name].missing_variable:
            parts = {"model": name, "variable": variable}
            yield _("The key of its model “%(model)s” is missing: set %(variable)s.") % parts
        for name in snapshot.middleware:
            if name not in self.middleware:
                yield _("No installed package provides its middleware “%s”.") % name
        for pin in snapshot.tools:
            key = pin.key
            if pin.server in self.toolkits:
                if key not in self.definitions:
                    yield _("No installed package provides its Python tool %s.") % key
                elif self.definitions[key] != definition_hash(pin.description, pin.input_schema):
                    yield _("Its Python tool %s has changed. Publish the agent again.") % key
            for sign_off in filter(None, (pin.approval, *self.catalogue_rules[key])):
                yield from self._quorum_problems(key, sign_off)
        for rule in snapshot.approval_rules:
            yield from self._quorum_problems(rule.tool, rule)

    def _quorum_problems(self, key: str, sign_off: SignOff) -> list[str]:
        signers = sign_off.demand.signers
        problems = [] if self.reachable.get(signers) else list(quorum_problems(key, sign_off))
        self.reachable[signers] = not problems
        return problems
