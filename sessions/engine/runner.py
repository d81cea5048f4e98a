"""The runs of this process: each is a task, detached from the request that began it."""

import asyncio
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from django.conf import settings
from django.utils.translation import gettext as _

from config.core import broadcast
from config.core.database import DatabaseDown, in_database
from config.core.errors import Unavailable
from config.core.run_context import current_run
from sessions.engine import feed, leases, tools
from sessions.engine.active import ActiveRun, LeaseLost, RunFailure
from sessions.engine.claiming import claim_run
from sessions.engine.ending import CANCELLED, fail_run, keep_fragment
from sessions.engine.loop import run_loop
from sessions.tracing.context import context_of

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
DELIVERY_GRACE_SECONDS = 10
RETRY_AFTER_SECONDS = 2
ROOM_FOR_ACCEPTED_RUNS = 1.25
"""Times the limit, so that new messages cannot keep an approved call waiting."""


class Busy(Unavailable):
    code = "busy"


@dataclass(frozen=True, slots=True)
class _Hosted:
    run: ActiveRun
    task: asyncio.Task[None]


_hosted: dict[str, _Hosted] = {}
"""By lease."""
_arriving = 0
"""Runs that are being stored or claimed, and will be hosted here."""
_takes_runs = True
_stopping = False


def require_room() -> None:
    """Refuse a new message, before anything of it is stored. Any thread may call it."""
    if not _has_room(settings.MAX_RUNS):
        message = _("The server is busy, and has not taken your message. Try again shortly.")
        raise Busy(message, retry_after_seconds=RETRY_AFTER_SECONDS)


def _has_room(limit: float) -> bool:
    return _takes_runs and len(_hosted) + _arriving < limit


@contextmanager
def keeping_a_place() -> Iterator[None]:
    global _arriving
    _arriving += 1
    try:
        yield
    finally:
        _arriving -= 1


def host(run: ActiveRun, *, resumed: bool = False) -> None:
    if _stopping:  # It was being stored or claimed when the others were handed over.
        broadcast.spawn(_release([run.lease]))
        return
    feed.open_feed(run)
    task = broadcast.spawn(_work_on(run, resumed))
    _hosted[run.lease] = _Hosted(run, task)
    task.add_done_callback(lambda _task: _forget(run))


async def work_apart(run: ActiveRun, *, resumed: bool) -> None:
    """For a staged run, on its host's own loop. Returns when it has ended or is parked."""
    feed.open_feed(run)
    try:
        await _work_on(run, resumed)
    finally:
        feed.close_feed(run)


def _forget(run: ActiveRun) -> None:
    del _hosted[run.lease]
    feed.close_feed(run)


async def _work_on(run: ActiveRun, resumed: bool) -> None:
    current_run.set(context_of(run))
    try:
        if failure := await _until_it_stops(run, resumed):
            await _keep_unfinished_answer(run)
            await in_database(fail_run, run, failure)
    except LeaseLost:
        pass
    except DatabaseDown as error:
        logger.warning("Run %s goes on once its lease has lapsed: %s", run.id, error)
    except asyncio.CancelledError:
        if not _stopping:
            await _keep_unfinished_answer(run)
        raise


async def _until_it_stops(run: ActiveRun, resumed: bool) -> RunFailure | None:
    try:
        async with run.clock:
            if not resumed:
                run.start_clock()
            await run_loop(run, resumed=resumed)
    except RunFailure as failure:
        return failure
    except TimeoutError:
        limit = run.agent.snapshot.timeout_seconds
        return RunFailure(_("The run reached its time limit of %d seconds.") % limit)
    except (LeaseLost, *DatabaseDown):
        raise
    except Exception:
        logger.exception("Run %s failed", run.id)
        return RunFailure(_("The run failed on an internal error, which is in the server's log."))
    return None


async def _keep_unfinished_answer(run: ActiveRun) -> None:
    words = feed.answer_so_far(run.id)
    if words and words.text:
        await in_database(keep_fragment, run, words.message_id, words.text)


async def _claim(run_id: uuid.UUID) -> None:
    if not _has_room(settings.MAX_RUNS * ROOM_FOR_ACCEPTED_RUNS):
        return
    try:
        with keeping_a_place():
            if run := await in_database(claim_run, run_id):
                host(run, resumed=True)
    except DatabaseDown:
        pass  # The sweep will find it.
    except Exception:
        logger.exception("Run %s could not be taken up", run_id)


@broadcast.on(leases.CLAIMABLE)
def _claim_announced(message: broadcast.Message) -> None:
    broadcast.spawn(_claim(uuid.UUID(message["run"])))


@broadcast.on(CANCELLED)
def _drop_cancelled(message: broadcast.Message) -> None:
    run_id = uuid.UUID(message["run"])
    for hosted in _hosted.values():
        if hosted.run.id == run_id:
            hosted.task.cancel()


async def supervise() -> None:
    """Renew leases and pick up lapsed runs, so that nothing depends on a broadcast."""
    await asyncio.gather(_keep_leases(), _sweep(), feed.keep_followers_current())


async def _keep_leases() -> None:
    while True:
        await asyncio.sleep(settings.RUN_LEASE_SECONDS / 5)
        if held := {hosted.run.id: lease for lease, hosted in _hosted.items()}:
            with suppress(*DatabaseDown):
                lost = set(held.values()) - await in_database(leases.renew, held)
                # A run that gave its lease up a moment ago is still telling its followers.
                asyncio.get_running_loop().call_later(0.5, _drop, lost)


def _drop(lost: set[str]) -> None:
    for lease in lost & _hosted.keys():
        _hosted[lease].task.cancel()


async def _sweep() -> None:
    while True:
        with suppress(*DatabaseDown):
            for run_id in await in_database(leases.lapsed_runs):
                await _claim(run_id)
        await asyncio.sleep(SWEEP_SECONDS)


async def let_runs_finish() -> None:
    """Take no more runs, and return once each of those here has ended or waits on a person."""
    global _takes_runs
    _takes_runs = False
    while _hosted or _arriving:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.2)  # Their followers send the last events.


async def hand_over() -> None:
    """Before exit: let writes under way get their answer, and leave the runs to others."""
    global _takes_runs, _stopping
    _takes_runs, _stopping = False, True
    held = list(_hosted)
    for hosted in _hosted.values():
        hosted.task.cancel()
    if tools.deliveries:
        await asyncio.wait(tools.deliveries, timeout=DELIVERY_GRACE_SECONDS)
    if held:
        await _release(held)
    feed.dismiss_followers()


async def _release(held: list[str]) -> None:
    with suppress(*DatabaseDown):
        await in_database(leases.release, held)
