"""Running an agent's hooks, the first named outermost."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from django.utils.translation import gettext as _

from agents.arguments import parse_arguments
from agents.code import middleware as api
from agents.llm.assembly import Answer, ProposedCall
from agents.middleware import installed_middleware
from agents.models import AgentVersion
from config.core import exact_json
from config.core.database import in_database
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.blocks import session_blocks
from sessions.models import Block, TraceStep

logger = logging.getLogger(__name__)


class Chain:
    def __init__(self, run: api.Run) -> None:
        self.run = run
        self.members: dict[str, api.Middleware] = {}
        self.last_trace: TraceStep | None = None
        """Of the latest model call. It is stored with its step, unless a hook fails first."""

    @property
    def rewrites_replies(self) -> bool:
        return any(member.rewrites_replies for member in self.members.values())

    @contextmanager
    def blaming(self, name: str, hook: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            logger.warning("Middleware %s failed in run %s", name, self.run.id, exc_info=True)
            parts = {"name": name, "hook": hook, "error": type(error).__name__}
            message = _("The middleware “%(name)s” failed in %(hook)s (%(error)s).")
            raise RunFailure(message % parts) from None

    async def around(
        self, hook: str, inner: Callable[..., Awaitable[Any]], *given: Any, depth: int = 0
    ) -> Any:
        """What fails inside `proceed` fails the same, whatever the hook makes of it."""
        if depth == len(self.members):
            return await inner(*given)
        name, member = list(self.members.items())[depth]
        tasks: list[asyncio.Future[Any]] = []

        async def proceed(*changed: Any) -> Any:
            if tasks:
                raise RuntimeError("Await proceed only once.")
            tasks.append(outcome := asyncio.get_running_loop().create_future())
            try:
                outcome.set_result(
                    await self.around(hook, inner, *(changed or given), depth=depth + 1)
                )
            except Exception as error:
                outcome.set_exception(error)
            return outcome.result()

        result, failure = None, None
        try:
            result = await getattr(member, hook)(self.run, *given, proceed)
        except (Exception, SystemExit) as error:
            failure = error
        got = tasks[0].result() if tasks and tasks[0].done() else None
        with self.blaming(name, hook):
            if failure:
                raise failure
            if tasks and not tasks[0].done():
                raise RuntimeError("The hook returned before proceed had finished.")
            if tasks and hook == "on_agent":
                return got
            _check(hook, result, got, member)
        return result

    async def rule_on(self, call: api.ToolCall) -> tuple[dict[str, Any], str, api.Result | None]:
        """The final arguments and, if a hook answers the call, its name and the result."""
        arguments = call.arguments
        for name, member in self.members.items():
            with self.blaming(name, "on_tool_call"):
                given = api.ToolCall(call.tool, deepcopy(arguments), call.row)
                ruled = await member.on_tool_call(self.run, given)
                if isinstance(ruled, api.Result) and isinstance(ruled.text, str):
                    return arguments, name, ruled
                if not isinstance(ruled, api.ToolCall) or ruled.tool != call.tool:
                    raise TypeError("Return a Result, or a ToolCall of the same tool.")
                # A copy, so that the hook keeps no hold on what is approved.
                arguments = parse_arguments(exact_json.dumps(ruled.arguments))
        return arguments, "", None


def _check(hook: str, result: Any, got: Any, member: api.Middleware) -> None:
    if hook == "on_system_prompt":
        if not isinstance(result, str):
            raise TypeError("Return text.")
    elif not isinstance(result, api.Reply):
        raise TypeError("Return a Reply.")
    elif hook == "on_agent" and result.calls:
        raise TypeError("The answer of a run has no calls.")
    elif got and got.text != result.text and not member.rewrites_replies:
        raise TypeError("Set rewrites_replies to change a reply's text.")


async def chain_for(run: ActiveRun, *, resumed: bool) -> Chain:
    installed = await asyncio.to_thread(installed_middleware)
    # A run that was just taken up has not read its blocks yet.
    blocks = run.blocks or await in_database(session_blocks, run.session_id)
    asked = next(block for block in reversed(blocks) if block.kind == Block.Kind.USER)
    chain = Chain(
        api.Run(
            id=str(run.id),
            session_id=str(run.session_id),
            user_id=run.user_id,
            agent=run.agent_slug,
            version=await in_database(_version_number, run.version.id) if run.version else None,
            message=asked.text,
            is_resumed=resumed,
            is_rehearsal=run.rehearsal,
            is_subagent=bool(run.ancestors),
        )
    )
    for name in run.agent.snapshot.middleware:
        if name not in installed:
            raise RunFailure(_("The middleware “%s” is not installed on this server.") % name)
        with chain.blaming(name, "__init__"):
            chain.members[name] = installed[name].hooks()
    return chain


def _version_number(version_id: int) -> int:
    return AgentVersion.objects.values_list("number", flat=True).get(pk=version_id)


def as_reply(answer: Answer) -> api.Reply:
    return api.Reply(answer.text, tuple(api.Proposal(c.name, c.arguments) for c in answer.calls))


def adopt_reply(answer: Answer, reply: api.Reply) -> Answer:
    answer.text_pieces, answer.finish_reason = [reply.text], answer.finish_reason or "stop"
    if reply.calls != as_reply(answer).calls:
        answer.calls = [ProposedCall(None, name=c.name, pieces=[c.arguments]) for c in reply.calls]
    return answer
