"""What the protocols share: hosting a run that was just started, and relaying its events."""

from collections.abc import Callable, Collection, Iterator
from contextlib import aclosing, contextmanager

from config.core.consumers import StreamConsumer, encode_headers
from config.core.database import in_database
from sessions.engine import runner
from sessions.engine.events import Event, RunState
from sessions.engine.following import Follower
from sessions.engine.starting import Started
from sessions.models import Run
from sessions.pages.activities import add_what_is_shown, results_in


def version_headers(started: Started) -> dict[str, str]:
    hit = "true" if started.is_candidate else "false"
    headers = {"X-Agent-Version": str(started.version_number), "X-Gray-Hit": hit}
    warning = started.budget_warning
    return headers | ({"X-Budget-Warning": warning} if warning else {})


@contextmanager
def room_for_a_run() -> Iterator[None]:
    """Put it around the start of a run. A process that is full or stopping answers 503 instead."""
    runner.require_room()
    with runner.keeping_a_place():
        yield


async def until_it_stops(follower: Follower) -> None:
    """Wait for the run to end or to need a person, or for the follower to be dismissed."""
    async with aclosing(follower.batches()) as batches:
        async for _events in batches:
            pass


class RunConsumer(StreamConsumer):
    @contextmanager
    def follow(self, started: Started, *, skip: Collection[str] = ()) -> Iterator[Follower]:
        with (
            Follower(started.run_id, is_new=started.active is not None, skip=skip) as follower,
            self.on_disconnect(follower.dismiss),
        ):
            if started.active:
                runner.host(started.active)
            yield follower

    async def stream_run(
        self,
        started: Started,
        opening: bytes,
        translate: Callable[[list[Event]], bytes],
        *,
        skip: Collection[str] = (),
    ) -> None:
        """Send the run's events until it ends or waits."""
        may_show = not started.active or started.active.agent.snapshot.page
        with self.follow(started, skip=skip) as follower:
            await self.begin_events(self.run_headers(started))
            await self.send_events(opening)
            async with aclosing(follower.batches()) as batches:
                async for events in batches:
                    if may_show and (results := results_in(events)):
                        await in_database(add_what_is_shown, started.run_id, results)
                    last = events[-1] if events else None
                    if isinstance(last, RunState) and last.status != Run.Status.RUNNING:
                        return await self.send_events(translate(events), last=True)
                    await self.send_events(translate(events))
            return await self.send_events(b"", last=True)

    def run_headers(self, started: Started) -> list[tuple[bytes, bytes]]:
        return encode_headers({**version_headers(started), "X-Run-Id": str(started.run_id)})
