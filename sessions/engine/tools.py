"""Sending a turn's calls: free reads side by side, everything else one at a time."""

import asyncio
import time
import uuid
from collections.abc import Awaitable
from functools import partial
from typing import Any, TypeVar

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.rules.sign_off import Mode
from agents.tool_requests import load_tool_client, send
from config.core.breakers import count_failure, count_success
from config.core.broadcast import spawn
from config.core.database import DatabaseDown, in_database
from config.core.installation import read_live_stamp
from config.core.run_context import current_run, within
from mcp_servers.calls import OnProgress, Outcome, ToolReply
from sessions.batches.pausing import in_sending_order, sendable_calls
from sessions.engine import feed, leases
from sessions.engine.activating import refresh
from sessions.engine.active import ActiveRun, RunFailure
from sessions.engine.blocks import session_blocks
from sessions.engine.builtins import BuiltinCall, run_builtin
from sessions.engine.events import Progress
from sessions.engine.facts import Facts
from sessions.engine.run_webhooks import tell_if_stopped
from sessions.engine.sending import (
    Dispatch,
    begin_sending,
    record_builtin,
    record_read,
    record_reply,
)
from sessions.models import Run, ToolCall

Result = TypeVar("Result")

LATE_ANSWER_SECONDS = 300
PROGRESS_SECONDS = 0.2
SENT_BETWEEN_LOOKS = 50
RECORDING_WAITS_SECONDS = (1, 2, 4, 8, 15, 30)

deliveries: set[asyncio.Task[Any]] = set()
"""Calls on their way, which a process that is stopping waits for."""


def _spawn_in_run(work: Awaitable[Result]) -> asyncio.Task[Result]:
    return spawn(within(current_run.get(), work))


async def _call(run: ActiveRun, sending: Dispatch) -> ToolReply:
    if run.stage:
        return await run.stage.answer(sending.request)
    return await send(sending.request, _progress_of(sending.call))


def _progress_of(call: ToolCall) -> OnProgress:
    next_report = 0.0

    def report(done: float, total: float | None, message: str | None) -> None:
        nonlocal next_report
        # What a tool says on its way is part of its result, which a reviewer must see first.
        if call.mode != Mode.AFTER and (now := time.monotonic()) >= next_report:
            next_report = now + PROGRESS_SECONDS
            feed.progress(call.run_id, Progress(str(call.pk), done, total, (message or "")[:300]))

    return report


def _failure(sending: Dispatch, reply: ToolReply) -> RunFailure:
    parts = {"server": sending.tool.endpoint.name, "tool": sending.call.tool, "why": reply.text}
    return RunFailure(_("The server “%(server)s” could not run %(tool)s: %(why)s.") % parts)


def _timed_out(sending: Dispatch) -> ToolReply:
    why = _("it timed out after %d seconds") % sending.tool.timeout_seconds
    return ToolReply(Outcome.NO_ANSWER, why)


async def _tell_breaker(run: ActiveRun, sending: Dispatch, reply: ToolReply) -> None:
    if run.stage:
        return
    subject = sending.tool.endpoint.breaker_subject
    if reply.server_is_down and subject not in run.failed_on:
        run.failed_on.add(subject)
        await in_database(count_failure, subject, reply.text)
    elif sending.tool.breaker.is_counting and reply.outcome in (Outcome.SUCCEEDED, Outcome.REFUSED):
        await in_database(count_success, subject)


async def run_reads(run: ActiveRun, reads: list[Dispatch | BuiltinCall]) -> None:
    # Followers must get the blocks in the order in which they are stored.
    one_at_a_time = asyncio.Lock()

    async def read(sending: Dispatch | BuiltinCall) -> RunFailure | None:
        if isinstance(sending, BuiltinCall):
            result = await run_builtin(sending)
            async with one_at_a_time:
                feed.add_blocks(run, [await in_database(record_builtin, sending, result)])
            return None
        failure = None
        try:
            async with asyncio.timeout(sending.tool.timeout_seconds):
                reply = await _call(run, sending)
            if reply.outcome in (Outcome.NOT_SENT, Outcome.NO_ANSWER) and not reply.must_connect:
                failure = _failure(sending, reply)
        except TimeoutError:
            reply = _timed_out(sending)
        async with one_at_a_time:
            feed.add_blocks(run, [await in_database(record_read, run, sending.call, reply)])
        await _tell_breaker(run, sending, reply)
        return failure

    if len(reads) == 1:
        failures = [await read(reads[0])]
    else:
        failures = await asyncio.gather(*map(read, reads))
    for failure in filter(None, failures):
        raise failure


async def settle_guarded_calls(run: ActiveRun) -> bool:
    """Send each call that may go. True once all have ended; False if the run now waits."""
    # What people have signed is sent, however long a batch takes: each call has its own time-out.
    run.pause_clock()
    failure = None
    while approved := await in_database(_approved_calls, run):
        began = timezone.now()
        for call_id in approved:
            delivery = _spawn_in_run(_deliver(run, call_id))
            if not run.stage:  # That one is on another event loop.
                deliveries.add(delivery)
            delivery.add_done_callback(deliveries.discard)
            # Shielded: a cancel stops the run, but the answer to a write is still worth having.
            failure = await asyncio.shield(delivery)
        run.deadline_at += timezone.now() - began
    feed.changed(run.id)
    if approved is None:
        return False
    if failure:  # Only now, so that it takes no other call of the batch with it.
        raise failure
    run.start_clock()
    return True


@transaction.atomic
def _approved_calls(run: ActiveRun) -> list[uuid.UUID] | None:
    """Under the run's lock, so that no decision slips in between looking and starting to wait."""
    leases.hold(run)
    Run.objects.filter(pk=run.id).update(deadline_at=run.deadline_at)
    sendable = in_sending_order(sendable_calls(run.id))
    if approved := list(sendable.values_list("id", flat=True)[:SENT_BETWEEN_LOOKS]):
        return approved
    if ToolCall.objects.filter(run=run.id, answered=False).exists():
        leases.stop(run, Run.Status.WAITING)
        leases.restate_parked(run.id)
        if run.has_webhook:
            tell_if_stopped(run.id)
        return None
    run.blocks = session_blocks(run.session_id)
    refresh(run, read_live_stamp())
    return []


async def _deliver(run: ActiveRun, call_id: uuid.UUID) -> RunFailure | None:
    await load_tool_client()
    sending = await Facts(run.stage).around(begin_sending, run, call_id)
    if sending is None:
        return None
    patience = sending.tool.timeout_seconds + LATE_ANSWER_SECONDS
    answer = _spawn_in_run(asyncio.wait_for(_call(run, sending), patience))
    await asyncio.wait([answer], timeout=sending.tool.timeout_seconds)
    if not answer.done():
        await _record(sending, _timed_out(sending))
        _spawn_in_run(_record_late(sending, answer))
        return None
    reply = answer.result()
    await _record(sending, reply)
    await _tell_breaker(run, sending, reply)
    is_down = reply.outcome is Outcome.NOT_SENT and reply.server_is_down
    return _failure(sending, reply) if is_down and not sending.call.batch_id else None


async def _record_late(sending: Dispatch, answer: asyncio.Task[ToolReply]) -> None:
    await asyncio.wait([answer])
    if not answer.cancelled() and not answer.exception():
        await _record(sending, answer.result())


async def _record(sending: Dispatch, reply: ToolReply) -> None:
    """Only this process knows the answer, so it outwaits a restart of the database."""
    record = partial(record_reply, sending.call.run_id, sending.call.pk, reply, sending.lookups)
    for wait in RECORDING_WAITS_SECONDS:
        try:
            return await in_database(record)
        except DatabaseDown:
            await asyncio.sleep(wait)
    return await in_database(record)
