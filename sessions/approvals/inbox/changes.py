"""Tells open pages that an approval has changed. They then fetch whatever they may see."""

import asyncio
from contextlib import suppress
from typing import Any

from django.dispatch import receiver

from config.accounts.caller import Caller
from config.accounts.sign_in import request_from_headers
from config.core import broadcast
from config.core.consumers import StreamConsumer
from config.core.database import in_database
from sessions.approvals.recording import call_moved
from sessions.batches.pausing import pause_changed
from sessions.models import ApproverGroup, Batch, ToolCall

TOPIC = "approvals.changed"
HINT = b'data: {"type":"changed"}\n\n'
HEARTBEAT_SECONDS = 15
PAUSE_SECONDS = 0.25
"""Changes within this time of the last hint share the next."""

_streams: set["ChangeStream"] = set()
_is_ending_streams = False


@receiver(call_moved)
def announce_change(call: ToolCall, **_: Any) -> None:
    if call.asked_at or call.batch_id:
        broadcast.send_on_commit(TOPIC, requester=call.requester_id, groups=call.signing_groups)


@receiver(pause_changed)
def announce_pause(batch: Batch, **_: Any) -> None:
    asked = ApproverGroup.objects.filter(call__batch=batch).values_list("name", flat=True)
    broadcast.send_on_commit(TOPIC, requester=batch.call.requester_id, groups=[*asked.distinct()])


@broadcast.on(TOPIC)
def _wake_streams(message: broadcast.Message) -> None:
    for stream in _streams:
        viewer = stream.viewer
        if viewer.id == message["requester"] or not viewer.groups.isdisjoint(message["groups"]):
            stream.woken.set()


def end_streams() -> None:
    """A server that is stopping waits for its responses. The pages connect again by themselves."""
    global _is_ending_streams
    _is_ending_streams = True
    for stream in _streams:
        stream.end()


class ChangeStream(StreamConsumer):
    method = "GET"

    async def handle(self, body: bytes) -> None:
        self.viewer = await in_database(self._read_viewer)
        self.woken, self._has_ended = asyncio.Event(), False
        _streams.add(self)
        if _is_ending_streams:
            self.end()
        try:
            await self.begin_events()
            with self.on_disconnect(self.end):
                await self._relay()
        finally:
            _streams.discard(self)

    async def _relay(self) -> None:
        await self.send_events(b"")
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.woken.wait(), HEARTBEAT_SECONDS)
            if self._has_ended:
                return await self.send_events(b"", last=True)
            has_changed = self.woken.is_set()
            self.woken.clear()
            await self.send_events(HINT if has_changed else b"")
            await asyncio.sleep(PAUSE_SECONDS)
            # The stream of someone who has signed out ends here.
            self.viewer = await in_database(self._read_viewer)

    def end(self) -> None:
        self._has_ended = True
        self.woken.set()

    def _read_viewer(self) -> Caller:
        return Caller.of(request_from_headers(self.header(b"cookie"), "").user)
