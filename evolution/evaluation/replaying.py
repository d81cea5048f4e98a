"""Answering a case's reads: from its recordings or, if it has none, from the real server."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from agents.business.calling import own_endpoint
from agents.live import live_tool
from agents.tool_requests import send
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.database import in_database
from config.core.installation import read_live_stamp
from evolution.evaluation.arguments import are_alike
from evolution.evaluation.shapes import RecordedCall
from mcp_servers.calls import Endpoint, Outcome, ToolReply, ToolRequest

NOT_RECORDED = "This is an evaluation, and no result was recorded for this call."
OTHER_ARGUMENTS = (
    "This is an evaluation, and there is no recording for these arguments. "
    "There are recordings for: "
)
MAX_LISTED = 20


def _input_schema(key: str) -> dict[str, Any]:
    return live_tool(read_live_stamp(), key).input_schema


class LiveReads:
    """The connections of one event loop, apart from those of real runs."""

    def __init__(self) -> None:
        self._own: dict[Endpoint, tuple[Endpoint, asyncio.Semaphore]] = {}

    async def send(self, request: ToolRequest) -> ToolReply:
        if (shared := request.endpoint) not in self._own:
            self._own[shared] = own_endpoint(shared), asyncio.Semaphore(shared.max_concurrent_calls)
        endpoint, slots = self._own[shared]
        async with slots:
            return await send(replace(request, endpoint=endpoint))


class Replay:
    """The stage of one case."""

    def __init__(
        self,
        recorded: Sequence[RecordedCall],
        tools: Mapping[str, str],
        caller: Caller,
        live: LiveReads,
    ) -> None:
        self.caller, self._live = caller, live
        self._recorded = [(tools.get(call.tool, call.tool), call) for call in recorded]
        self._used: set[int] = set()
        self.sources: dict[str, str] = {}
        """Where each result came from, by the id of its call."""
        self.outage = ""
        """Set if a server did not answer, so that the run says nothing about the agent."""

    async def answer(self, request: ToolRequest, *, is_lookup: bool = False) -> ToolReply:
        if request.only_once:  # The engine simulates these. This is the second lock.
            raise RuntimeError("An evaluation tried to send a call that may go only once.")
        key = f"{request.endpoint.name}.{request.tool}"
        if not self._recorded:
            self.sources[request.idempotency_key] = "live"
            return await self._read_live(request, key)
        wanted = exact_json.canonical(request.arguments)
        of_tool = [n for n, (tool, _call) in enumerate(self._recorded) if tool == key]
        if is_lookup:
            of_tool.sort(key=lambda n: not self._call(n).is_lookup)
        else:
            of_tool = [n for n in of_tool if not self._call(n).is_lookup]
        equal = [n for n in of_tool if exact_json.canonical(self._call(n).arguments) == wanted]
        if of_tool and not equal:
            schema = await in_database(_input_schema, key)
            given = request.arguments
            equal = [n for n in of_tool if are_alike(self._call(n).arguments, given, schema)]
        source = "recorded" if equal else "other_arguments" if of_tool else "not_recorded"
        self.sources[request.idempotency_key] = source
        if not equal:
            why = self._what_is_recorded(of_tool) if of_tool and not is_lookup else NOT_RECORDED
            return ToolReply(Outcome.REFUSED, why)
        chosen = next((n for n in equal if n not in self._used), equal[-1])
        if not is_lookup:
            self._used.add(chosen)
        call = self._call(chosen)
        return ToolReply(Outcome.SUCCEEDED if call.succeeded else Outcome.REFUSED, call.result)

    def _what_is_recorded(self, numbers: Sequence[int]) -> str:
        known = list(dict.fromkeys(exact_json.dumps(self._call(n).arguments) for n in numbers))
        return OTHER_ARGUMENTS + "; ".join(known[:MAX_LISTED]) + "; …" * (len(known) > MAX_LISTED)

    def _call(self, number: int) -> RecordedCall:
        return self._recorded[number][1]

    async def _read_live(self, request: ToolRequest, key: str) -> ToolReply:
        try:
            reply = await self._live.send(request)
        except asyncio.CancelledError:
            self.outage = _("%s did not answer in time.") % key
            raise
        if reply.outcome in (Outcome.NOT_SENT, Outcome.NO_ANSWER):
            self.outage = _("%(tool)s could not be read: %(why)s.") % {
                "tool": key,
                "why": _("the caller has not connected its server")
                if reply.must_connect
                else _("its server did not answer"),
            }
        return reply
