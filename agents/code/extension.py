"""What a package declares. Nothing is checked here, so that start-up can report every fault."""

from collections.abc import Callable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar

from agents.code.middleware import Middleware

Function = TypeVar("Function", bound=Callable[..., Any])
Hooks = TypeVar("Hooks", bound=type[Middleware])


@dataclass(frozen=True)
class DeclaredTool:
    function: Callable[..., Any]
    name: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class DeclaredAgent:
    prompt: str
    standing_notes: str
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.settings.get("slug") or self.settings.get("name", "?"))


@dataclass(frozen=True)
class DeclaredMiddleware:
    name: str
    description: str
    hooks: type[Middleware]


@dataclass(frozen=True)
class Toolkit:
    """Functions under one name, which agents and rules use as they would an MCP server's."""

    name: str
    description: str = ""
    tools: list[DeclaredTool] = field(default_factory=list)

    def tool(
        self,
        *,
        effect: Literal["read", "write"],
        name: str | None = None,
        timeout: int | None = None,
        case_key: str | None = None,
    ) -> Callable[[Function], Function]:
        """Offer a typed function as a tool. The function itself stays as it is."""

        def register(function: Function) -> Function:
            settings = {"effect": effect, "timeout": timeout, "case_key": case_key}
            self.tools.append(DeclaredTool(function, name or function.__name__, settings))
            return function

        return register


class Extension:
    """A package's module holds one, called `extension`."""

    def __init__(self) -> None:
        self.toolkits: list[Toolkit] = []
        self.agents: list[DeclaredAgent | Path] = []
        self.middlewares: list[DeclaredMiddleware] = []

    def toolkit(self, name: str, description: str = "") -> Toolkit:
        self.toolkits.append(Toolkit(name, description))
        return self.toolkits[-1]

    def middleware(self, name: str, description: str = "") -> Callable[[Hooks], Hooks]:
        """Offer a subclass of Middleware to the agents that name it."""

        def register(hooks: Hooks) -> Hooks:
            self.middlewares.append(DeclaredMiddleware(name, description, hooks))
            return hooks

        return register

    def agent(self, *, prompt: str = "", standing_notes: str = "", **settings: Any) -> None:
        """Define an agent by its prompt and the keys of a bundle's agent.yaml."""
        self.agents.append(DeclaredAgent(prompt, standing_notes, settings))

    def bundle(self, folder: str | PathLike[str]) -> None:
        """Define an agent by a bundle that the package carries."""
        self.agents.append(Path(folder))
