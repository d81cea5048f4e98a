"""Finding the installed extensions and checking what they declare. It reads no table."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import iscoroutinefunction
from traceback import extract_tb
from typing import TYPE_CHECKING, TypeVar

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.bundles.shapes import ToolEntry, check_as_column
from agents.code.definitions import CodeAgent, read_agent
from agents.code.extension import DeclaredMiddleware, Extension, Toolkit
from agents.code.failures import (
    Failures,
    agent_called,
    middleware_called,
    tool_called,
    toolkit_called,
)
from agents.code.middleware import Middleware
from agents.code.run_log import RunLog
from agents.compiled import PROVIDER_SAFE_NAME
from config.core.checking import validate
from config.core.errors import Invalid
from mcp_servers.models import Effect, McpServer
from mcp_servers.python.signatures import PythonTool, describe_function
from mcp_servers.python.toolkits import PythonToolkit

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

logger = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "countersign.extensions"


@dataclass(frozen=True)
class CodeMiddleware:
    name: str
    description: "StrOrPromise"
    hooks: type[Middleware]
    package: str = ""


BUILT_IN_MIDDLEWARE = {
    "logging": CodeMiddleware(
        "logging",
        gettext_lazy("Logs steps, tools, timings and outcomes. Never arguments, results or text."),
        RunLog,
    )
}

Named = TypeVar("Named", PythonToolkit, CodeAgent, CodeMiddleware)


@dataclass(frozen=True)
class Code:
    """The sound part of what the extensions declare, and what is wrong with the rest."""

    toolkits: dict[str, PythonToolkit]
    tools: dict[str, PythonTool]
    """By key, such as `books.pay`."""
    agents: list[CodeAgent]
    middleware: dict[str, CodeMiddleware]
    failures: tuple[str, ...]


@cache
def installed_code() -> Code:
    failures = Failures()
    # The demo's sign-ins are public, so it must not reach a company's real tools.
    extensions = [] if settings.DEMO else list(_import_extensions(failures))
    return read_extensions(extensions, failures)


def _import_extensions(failures: Failures) -> Iterator[tuple[str, Extension]]:
    named = [EntryPoint(name, name, ENTRY_POINT_GROUP) for name in settings.EXTENSIONS]
    seen = []
    for point in (*entry_points(group=ENTRY_POINT_GROUP), *named):
        package = point.dist.name if point.dist else point.name
        subject = _("Extension “%s”") % package
        try:
            loaded = point.load()
        except (Exception, SystemExit) as error:
            logger.info("The extension %s does not import", package, exc_info=True)
            failures.add(subject, _("It does not import: %s") % _in_one_line(error))
            continue
        extension = getattr(loaded, "extension", loaded)
        if not isinstance(extension, Extension):
            failures.add(subject, _("%s needs `extension = Extension()`.") % point.value)
        elif extension not in seen:  # A package may be both installed and named.
            seen.append(extension)
            yield package, extension


def _in_one_line(error: BaseException) -> str:
    frame = extract_tb(error.__traceback__)[-1]
    where = "" if frame.filename.startswith("<") else f" ({frame.filename}:{frame.lineno})"
    return f"{type(error).__name__}: {' '.join(str(error).split())}{where}"


def read_extensions(extensions: Sequence[tuple[str, Extension]], failures: Failures) -> Code:
    toolkits, agents, middleware = [], [], []
    for package, extension in extensions:
        for toolkit in extension.toolkits:
            with failures.of(toolkit_called(toolkit.name, package)):
                toolkits.append(_read_toolkit(toolkit, package, failures))
        for agent in extension.agents:
            with failures.of(agent_called(agent.name, package)):
                agents.append(read_agent(agent, package))
        for declared in extension.middlewares:
            with failures.of(middleware_called(declared.name, package)):
                middleware.append(_read_middleware(declared, package))
    by_name = {kit.name: kit for kit in _unique(toolkits, toolkit_called, failures)}
    tools = {f"{kit.name}.{n}": tool for kit in by_name.values() for n, tool in kit.tools.items()}
    agents = _unique(agents, agent_called, failures)
    hooks = {each.name: each for each in _unique(middleware, middleware_called, failures)}
    return Code(by_name, tools, agents, hooks, tuple(failures))


def _read_middleware(declared: DeclaredMiddleware, package: str) -> CodeMiddleware:
    name, hooks = declared.name, declared.hooks
    if not (isinstance(name, str) and PROVIDER_SAFE_NAME.fullmatch(name)):
        raise Invalid(_("Name it with up to 64 Latin letters, digits, _ and -."))
    if name in BUILT_IN_MIDDLEWARE:
        raise Invalid(_("Built-in middleware has this name."))
    if not (isinstance(hooks, type) and issubclass(hooks, Middleware)):
        raise Invalid(_("It must be a subclass of Middleware."))
    for method in (each for each in dir(hooks) if each.startswith("on_")):
        if not hasattr(Middleware, method):  # A misspelt guard would silently guard nothing.
            raise Invalid(_("There is no hook “%s”.") % method)
        if not iscoroutinefunction(getattr(hooks, method)):
            raise Invalid(_("Define “%s” with async def.") % method)
    return CodeMiddleware(name, declared.description, hooks, package)


def _read_toolkit(toolkit: Toolkit, package: str, failures: Failures) -> PythonToolkit:
    for column in ("name", "description"):
        try:
            check_as_column(McpServer, column, getattr(toolkit, column))
        except (TypeError, ValueError) as error:
            raise Invalid(f"{column}: {error}") from None
    uses = Counter(declared.name for declared in toolkit.tools)
    tools, columns = {}, {}
    for declared in toolkit.tools:
        with failures.of(tool_called(f"{toolkit.name}.{declared.name}", package)):
            if uses[declared.name] > 1:
                raise Invalid(_("The toolkit has more than one tool of this name."))
            if not PROVIDER_SAFE_NAME.fullmatch(str(declared.name)):
                raise Invalid(_("Name it with up to 64 Latin letters, digits, _ and -."))
            if declared.settings["effect"] not in (Effect.READ, Effect.WRITE):
                raise Invalid(_("Its effect must be “read” or “write”."))
            entry = validate(ToolEntry, declared.settings)
            stated = {"timeout_seconds": entry.timeout, "case_key": entry.case_key}
            columns[declared.name] = {k: v for k, v in stated.items() if v is not None}
            tools[declared.name] = describe_function(
                declared.function, declared.name, is_write=entry.effect == Effect.WRITE
            )
    is_whole = len(tools) == len(toolkit.tools)
    return PythonToolkit(toolkit.name, toolkit.description, package, tools, columns, is_whole)


def _unique(
    items: list[Named], called: Callable[[str, str], str], failures: Failures
) -> list[Named]:
    """Of two with one name neither is used: which came first would be a matter of chance."""
    uses = Counter(item.name for item in items)
    for item in items:
        if uses[item.name] > 1:
            failures.add(called(item.name, item.package), _("This name is defined more than once."))
    return [item for item in items if uses[item.name] == 1]
