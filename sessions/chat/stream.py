"""The chat page's stream: a run as pieces of HTML. Each connection starts from the beginning."""

import asyncio
from contextlib import aclosing
from dataclasses import asdict
from typing import Any

from django.utils import timezone, translation

from config.accounts.caller import Caller
from config.accounts.language import language_of
from config.accounts.middleware import time_zone_of
from config.accounts.sign_in import request_from_headers
from config.core.consumers import StreamConsumer, encode_headers
from config.core.database import in_database
from sessions.chat.parts import Turn, answer_part_id
from sessions.chat.turns import turns_of
from sessions.engine.ending import own_run
from sessions.engine.events import Event, Progress, Words
from sessions.engine.following import Follower
from sessions.engine.starting import Started
from sessions.markdown_stream import MarkdownStream
from sessions.models import Run
from sessions.protocols.agui_events import frame
from sessions.protocols.streaming import version_headers

FRAME_SECONDS = 0.05
"""Words that arrive within this time of the last frame are rendered together."""


class TurnStream(StreamConsumer):
    """Sends `turn`, the parts that are stored; `words`, the open answer; and tools' `progress`."""

    method = "GET"

    async def handle(self, body: bytes) -> None:
        self._sent: dict[str, int] = {}
        self._answer_id, self._markdown = "", MarkdownStream()
        self._has_ended = False
        opening = await in_database(self._read_turn)
        await self.begin_events(encode_headers(self._version))
        await self.send_events(frame(opening))
        if not self._has_ended:
            await self._follow()
        await self.send_events(b"", last=True)

    def turn_for(self, viewer: Caller) -> Turn:
        return turns_of([own_run(self.route["run_id"], viewer)], viewer)[0]

    async def _follow(self) -> None:
        with Follower(self.route["run_id"]) as follower, self.on_disconnect(follower.dismiss):
            async with aclosing(follower.batches(through_waits=True)) as batches:
                async for events in batches:
                    await self.send_events(await self._frames(events))
                    if self._has_ended:
                        return
                    await asyncio.sleep(FRAME_SECONDS)

    async def _frames(self, events: list[Event]) -> bytes:
        words = [event for event in events if isinstance(event, Words)]
        reports = [event for event in events if isinstance(event, Progress)]
        frames = []
        # On a heartbeat too, so that the stream of someone who has signed out ends.
        if not events or len(words) + len(reports) < len(events):
            frames.append(await in_database(self._read_turn))
        frames += map(_progress, reports)
        for piece in words:
            if answer_part_id(piece.message_id) not in self._sent and not self._has_ended:
                frames.append(await asyncio.to_thread(self._render_words, piece))
        return b"".join(map(frame, frames))

    def _read_turn(self) -> dict[str, Any]:
        """The order of the run's parts, and the HTML of those that are new or have changed."""
        request = request_from_headers(self.header(b"cookie"), self.header(b"accept-language"))
        viewer = Caller.of(request.user)
        turn = self.turn_for(viewer)
        language = language_of(request)
        with translation.override(language), timezone.override(time_zone_of(request)):
            drawn = {
                part.id: part.html()
                for part in turn.parts
                if not (part.is_final and part.id in self._sent)
            }
        changed = {key: html for key, html in drawn.items() if self._sent.get(key) != hash(html)}
        self._sent |= {key: hash(html) for key, html in changed.items()}
        self._has_ended = turn.run.status not in Run.ACTIVE
        self._version = version_headers(Started.of(turn.run))
        order = [part.id for part in turn.parts]
        return {"type": "turn", "status": turn.run.status, "order": order, "parts": changed}

    def _render_words(self, words: Words) -> dict[str, Any]:
        if words.message_id != self._answer_id:
            self._answer_id, self._markdown = words.message_id, MarkdownStream()
        progress = asdict(self._markdown.add(words.text))
        part_id = answer_part_id(words.message_id)
        return {"type": "words", "id": part_id, "reasoning": words.reasoning, **progress}


def _progress(report: Progress) -> dict[str, Any]:
    share = f"{report.done / report.total:.0%}" if report.total else ""
    text = f"{share} {report.message}".strip()
    return {"type": "progress", "id": f"call-{report.call_id}", "text": text}
