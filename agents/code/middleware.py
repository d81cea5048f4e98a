"""The hooks that a package can put around an agent's work. See docs/developers/code.md."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar


@dataclass(frozen=True, slots=True)
class Run:
    id: str
    session_id: str
    user_id: int
    agent: str
    version: int | None
    """The version's number. None when a draft is rehearsed."""
    message: str
    """What the user asked, or a sub-agent's task."""
    is_resumed: bool = False
    """It goes on after a wait, a failure or a restart."""
    is_rehearsal: bool = False
    is_subagent: bool = False


@dataclass(frozen=True, slots=True)
class Step:
    number: int
    """From 1, through the whole run."""
    outcomes: tuple[tuple[str, str], ...] = ()
    """The tool and the state of each call of the step before."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """A call as a model writes it."""

    name: str
    """As the model is offered it, such as `ledger__pay`."""
    arguments: str = "{}"


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    calls: tuple[Proposal, ...] = ()


@dataclass(frozen=True, slots=True)
class ModelCall:
    model: str
    """Its name in the catalogue. A hook cannot change it."""
    messages: list[dict[str, Any]]
    """In OpenAI's chat format, before masking."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: str
    """Its key, such as `ledger.pay`, or the name of a built-in tool. A hook cannot change it."""
    arguments: dict[str, Any]
    row: int | None = None
    """Its number, if it is a row of a batch."""


@dataclass(frozen=True, slots=True)
class Result:
    """In place of sending a call: the result of a read, or why any other call is refused."""

    text: str


class Middleware:
    """Override the hooks that you need. One that does not await `proceed` short-circuits.

    An instance serves one run until it ends or waits. Hooks run on the event loop: do not block it.
    """

    rewrites_replies: ClassVar[bool] = False
    """Needed to change the text that `proceed` returned. Answers are then not streamed."""

    async def on_agent(
        self, run: Run, proceed: Callable[[], Awaitable[Reply | None]]
    ) -> Reply | None:
        """Around the run. `proceed` gives the answer, or None if the run now waits."""
        return await proceed()

    async def on_step(self, run: Run, step: Step, proceed: Callable[[], Awaitable[Reply]]) -> Reply:
        """Around one reasoning step: the prompt, the model and its fallbacks."""
        return await proceed()

    async def on_model_call(
        self, run: Run, call: ModelCall, proceed: Callable[[ModelCall], Awaitable[Reply]]
    ) -> Reply:
        """Around the request to one model, with its retries."""
        return await proceed(call)

    async def on_tool_call(self, run: Run, call: ToolCall) -> ToolCall | Result:
        """Before the gate. Return the call, with the arguments that it is to have, or a result."""
        return call

    async def on_system_prompt(self, run: Run, proceed: Callable[[], Awaitable[str]]) -> str:
        """Around the making of each step's system prompt."""
        return await proceed()
