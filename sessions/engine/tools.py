"""Sending a turn's calls: free reads side by side, everything else one at a time."""

import asyncio
import importlib
import uuid
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.live import live_model
from config.core.broadcast import spawn
from config.core.database import DatabaseDown, in_database
from config.core.installation import read_live_stamp
from mcp_servers.calls import Outcome, ToolReply, ToolRequest
from sessions.engine import feed, leases
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.blocks import session_blocks
from sessions.engine.sending import Dispatch, begin_sending, record_read, record_reply
from sessions.models import Run, ToolCall

LATE_ANSWER_SECONDS = 300
RECORDING_WAITS_SECONDS = (1, 2, 4, 8, 15, 30)

deliveries: set[asyncio.Task[None]] = set()
"""Calls on their way, which a process that is stopping waits for."""

_client: Any = None


async def load_tool_client() -> Any:
    """The MCP SDK takes a second to import, which must not hold up the streams."""
    global _client
    _client = _client or await asyncio.to_thread(importlib.import_module, "mcp_servers.client")
    return _client


async def _call(request: ToolRequest) -> ToolReply:
    return await (await load_tool_client()).call_tool(request)


def _server_is_down(sending: Dispatch, reply: ToolReply) -> RunFailure:
    parts = {"server": sending.request.endpoint.name, "tool": sending.call.tool, "why": reply.text}
    return RunFailure(_("The server “%(server)s” could not run %(tool)s: %(why)s.") % parts)


def _timed_out(sending: Dispatch) -> ToolReply:
    why = _("it timed out after %d seconds") % sending.timeout_seconds
    return ToolReply(Outcome.NO_ANSWER, why)


async def run_reads(run: ActiveRun, reads: list[Dispatch]) -> None:
    one_at_a_time = (
        asyncio.Lock()
    )  # Followers get the blocks in the order in which they are stored.

    async def read(sending: Dispatch) -> RunFailure | None:
        failure = None
        try:
            async with asyncio.timeout(sending.timeout_seconds):
                reply = await _call(sending.request)
            if reply.outcome in (Outcome.NOT_SENT, Outcome.NO_ANSWER):
                failure = _server_is_down(sending, reply)
        except TimeoutError:
            reply = _timed_out(sending)
        async with one_at_a_time:
            feed.add_blocks(run, [await in_database(record_read, run, sending.call, reply)])
        return failure

    failures = (
        [await read(reads[0])] if len(reads) == 1 else await asyncio.gather(*map(read, reads))
    )
    for failure in filter(None, failures):
        raise failure


async def settle_guarded_calls(run: ActiveRun) -> bool:
    """Send each call that may go. True once all have ended; False if the run now waits."""
    while approved := await in_database(_approved_calls, run):
        for call_id in approved:
            delivery = spawn(_deliver(run, call_id))
            deliveries.add(delivery)
            delivery.add_done_callback(deliveries.discard)
            # Shielded: a cancel stops the run, but the answer to a write is still worth having.
            await asyncio.shield(delivery)
    feed.changed(run.id)
    return approved is not None


@transaction.atomic
def _approved_calls(run: ActiveRun) -> list[uuid.UUID] | None:
    """Under the run's lock, so that no decision slips in between looking and starting to wait."""
    leases.hold(run)
    open_calls = ToolCall.objects.filter(run=run.id, answered=False).order_by("position")
    states = dict(open_calls.values_list("id", "state"))
    approved = [call_id for call_id, state in states.items() if state == ToolCall.State.APPROVED]
    if states and not approved:
        leases.stop(run, Run.Status.WAITING)
        leases.announce_change(run.id)
        return None
    if not states:
        run.blocks = session_blocks(run.session_id)
        run.model = live_model(read_live_stamp(), run.model.name)
    return approved


async def _deliver(run: ActiveRun, call_id: uuid.UUID) -> None:
    await load_tool_client()
    sending = await in_database(begin_sending, run, call_id)
    if sending is None:
        return
    patience = sending.timeout_seconds + LATE_ANSWER_SECONDS
    answer = spawn(asyncio.wait_for(_call(sending.request), patience))
    await asyncio.wait([answer], timeout=sending.timeout_seconds)
    if not answer.done():
        await _record(sending, _timed_out(sending))
        spawn(_record_late(sending, answer))
        return
    reply = answer.result()
    await _record(sending, reply)
    if reply.outcome is Outcome.NOT_SENT:
        raise _server_is_down(sending, reply)


async def _record_late(sending: Dispatch, answer: asyncio.Task[ToolReply]) -> None:
    await asyncio.wait([answer])
    if not answer.cancelled() and not answer.exception():
        await _record(sending, answer.result())


async def _record(sending: Dispatch, reply: ToolReply) -> None:
    """Only this process knows the answer, so it outwaits a restart of the database."""
    for wait in RECORDING_WAITS_SECONDS:
        try:
            return await in_database(record_reply, sending.call.run_id, sending.call.pk, reply)
        except DatabaseDown:
            await asyncio.sleep(wait)
    return await in_database(record_reply, sending.call.run_id, sending.call.pk, reply)
