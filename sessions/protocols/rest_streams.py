"""The two REST calls that wait on a run. They are consumers, so that waiting holds no thread."""

import uuid

from config.accounts.caller import Caller
from config.accounts.models import Scope
from config.accounts.tokens import AGENT_CHECKED_LATER, authenticate_bearer
from config.core.checking import parse_body
from config.core.database import in_database
from config.core.errors import Invalid
from sessions.engine import runner
from sessions.engine.ending import own_run
from sessions.engine.events import Event
from sessions.engine.images import read_image
from sessions.engine.overrides import read_overrides
from sessions.engine.starting import NewMessage, Started, start_run
from sessions.models import Run
from sessions.pages.using import UsedPage, with_page_input
from sessions.protocols.agui import AguiStream
from sessions.protocols.agui_events import Placed, Position, Stage, Translator, frame
from sessions.protocols.checking import (
    checked_idempotency_key,
    checked_text,
)
from sessions.protocols.presenting import run_object
from sessions.protocols.shapes import RunInput
from sessions.protocols.streaming import RunConsumer, room_for_a_run, until_it_stops


class StartRunConsumer(RunConsumer):
    """POST /api/v1/agents/{slug}/runs"""

    async def handle(self, body: bytes) -> None:
        with room_for_a_run():
            caller, request, started = await in_database(self._start, body)
        if request.wait:
            with self.follow(started) as follower:
                await until_it_stops(follower)
        elif started.active:
            runner.host(started.active)
        answer = await in_database(_read_run, started.run_id, caller)
        await self.send_json(answer, headers=self.run_headers(started))

    def _start(self, body: bytes) -> tuple[Caller, RunInput, Started]:
        caller, stamp = authenticate_bearer(
            self.header(b"authorization"), Scope.RUN, agent=self.route["slug"]
        )
        request = parse_body(RunInput, body)
        key = checked_idempotency_key(self.header(b"idempotency-key"))
        overrides = read_overrides(self.header, caller, stamp)
        images = tuple(
            read_image(image.media_type, image.data, field=f"images.{index}")
            for index, image in enumerate(request.images)
        )
        files = tuple(request.files) + images
        is_from_page = request.form or request.button is not None
        message = NewMessage(
            checked_text(request.message, "message", may_be_empty=bool(files or is_from_page)),
            session_key=request.session,
            idempotency_key=key,
            overrides=overrides,
            files=files,
            output_schema=request.output_schema,
            traceparent=self.header(b"traceparent"),
        )
        if is_from_page:
            page = UsedPage.of(self.route["slug"], caller, stamp)
            message = with_page_input(message, page, request.form, request.button)
        started = start_run(self.route["slug"], message, caller=caller, stamp=stamp, host_here=True)
        return caller, request, started


def _read_run(run_id: uuid.UUID, caller: Caller) -> object:
    return run_object(own_run(run_id, caller), caller).model_dump()


class RunEventsConsumer(AguiStream):
    """GET /api/v1/runs/{id}/events: the run as AG-UI events, each with an id to resume from."""

    method = "GET"

    async def handle(self, body: bytes) -> None:
        run = await in_database(self._find_run)
        self._seen = _parse_position(self.header(b"last-event-id"))
        self._translator = Translator(run.session.key, str(run.pk))
        opening = self._frame_if_new(self._translator.opening())
        await self.stream_run(Started.of(run), opening, self._frames)

    def _find_run(self) -> Run:
        caller, _stamp = authenticate_bearer(
            self.header(b"authorization"), Scope.RUN, Scope.READ, agent=AGENT_CHECKED_LATER
        )
        return own_run(self.route["run_id"], caller)

    def _frames(self, events: list[Event]) -> bytes:
        return b"".join(map(self._frame_if_new, self._translator.translate(events)))

    def _frame_if_new(self, placed: Placed) -> bytes:
        (position, event), seen = placed, self._seen
        if position is None:
            return frame(event)
        if seen and (position.block, position.tag) == (seen.block, seen.tag):
            # A run can wait, or fail, twice in one place.
            if position <= seen and position.tag not in (Run.Status.WAITING, Run.Status.FAILED):
                return b""
            if position.stage == seen.stage and position.stage in (Stage.REASONING, Stage.TEXT):
                event = {**event, "delta": event["delta"][seen.offset - position.offset :]}
        elif seen and position.block < seen.block:
            return b""
        return b"id: %d-%d-%d-%b\n%b" % (*position[:3], position.tag.encode(), frame(event))


def _parse_position(event_id: str) -> Position | None:
    if not event_id:
        return None
    try:
        block, stage, offset, tag = event_id.split("-", 3)
        return Position(int(block), int(stage), int(offset), tag)
    except ValueError:
        raise Invalid("Not an id that this stream has sent.", field="Last-Event-ID") from None
