"""POST /api/v1/openai/chat/completions, and the agents as its models."""

import uuid
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.compiled import compiled_version
from agents.live import LiveAgent, published_agents, usable_agent
from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.models import Scope
from config.accounts.tokens import AGENT_CHECKED_LATER, authenticate_bearer
from config.core.checking import parse_body
from config.core.consumers import StreamConsumer
from config.core.database import in_database
from config.core.errors import NotFound, Refusal, Unavailable
from sessions.engine.overrides import read_overrides
from sessions.engine.starting import Started, start_run
from sessions.models import Run
from sessions.organising import ONE_REQUEST
from sessions.protocols.addresses import origin_of
from sessions.protocols.agui_events import frame
from sessions.protocols.beginning import Unread, read_and_start, start_unless_unread
from sessions.protocols.checking import checked_idempotency_key
from sessions.protocols.openai.replies import Reply, usage_of, waiting_notice
from sessions.protocols.openai.request import ChatCompletionRequest, new_message
from sessions.protocols.openai.retries import Attempt, fingerprint
from sessions.protocols.streaming import RunConsumer, room_for_a_run

LONGEST_WAIT_TO_RETRY = 60

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class ModelNotFound(NotFound):
    code = "model_not_found"


class OpenAiConsumer(StreamConsumer):
    """Refuses as OpenAI does."""

    def refusal_body(self, refusal: Refusal) -> dict[str, Any]:
        usual = "server_error" if refusal.status >= 500 else "invalid_request_error"
        error = {
            "message": refusal.detail,
            "type": _ERROR_TYPES.get(refusal.status, usual),
            "param": refusal.field,
            "code": refusal.code,
        }
        return {"error": error}

    def refusal_headers(self, refusal: Refusal) -> list[tuple[bytes, bytes]]:
        # Left alone, the SDKs would also retry a conflict, and a run that failed after a write.
        is_brief = 0 < (refusal.retry_after_seconds or 0) <= LONGEST_WAIT_TO_RETRY
        may_retry = b"true" if refusal.status == 503 or is_brief else b"false"
        return [*super().refusal_headers(refusal), (b"x-should-retry", may_retry)]

    def refusal_frames(self, refusal: Refusal) -> bytes:
        return frame(self.refusal_body(refusal))

    def authenticate(self, *scopes: Scope) -> tuple[Caller, uuid.UUID]:
        header = self.header(b"authorization")
        return authenticate_bearer(header, *scopes, agent=AGENT_CHECKED_LATER)


def _agent_named(model: str, caller: Caller, stamp: uuid.UUID) -> LiveAgent:
    caller.require_reach(model)
    try:
        return usable_agent(stamp, model, caller)
    except NotFound as refusal:
        raise ModelNotFound(refusal.message, field="model") from None


class ModelsConsumer(OpenAiConsumer):
    """GET /api/v1/openai/models, and /models/{model}"""

    method = "GET"

    async def handle(self, body: bytes) -> None:
        await self.send_json(await in_database(self._read))

    def _read(self) -> object:
        caller, stamp = self.authenticate(Scope.RUN, Scope.READ)
        if model := self.route.get("model"):
            return _as_models([_agent_named(model, caller, stamp)])[0]
        agents = [a for a in published_agents(stamp) if a.admits(caller) and caller.reaches(a.slug)]
        return {"object": "list", "data": _as_models(agents)}


def _as_models(agents: list[LiveAgent]) -> list[dict[str, Any]]:
    rows = Agent.objects.filter(pk__in=[agent.id for agent in agents]).order_by("slug")
    return [
        {"id": slug, "object": "model", "created": int(at.timestamp()), "owned_by": "countersign"}
        for slug, at in rows.values_list("slug", "current_version__published_at")
    ]


class CompletionConsumer(OpenAiConsumer, RunConsumer):
    _started: Started | None = None

    async def handle(self, body: bytes) -> None:
        with room_for_a_run():
            request, started, is_json = await in_database(self._begin, body, timezone.now())
            if isinstance(started, Unread):
                started = await read_and_start(started, field="messages")
        self._started = started
        if started.active:  # A candidate's schema may differ.
            is_json = bool(request.output_schema or started.active.agent.snapshot.output_schema)
        reply = Reply(started.run_id, request.model, origin_of(self), is_json=is_json)
        await self._relay(started, reply, is_streamed=bool(request.stream))
        reply.raise_unless_answered()
        if reply.state.status == Run.Status.RUNNING:
            raise Unavailable(_("The connection is being closed. The run goes on."))
        notice, usage, options = "", None, request.stream_options
        if calls := reply.state.open_calls:
            notice = await in_database(waiting_notice, started.run_id, calls, origin_of(self))
        if not request.stream or (options and options.include_usage):
            usage = await in_database(usage_of, started.run_id)
        if request.stream:
            await self.send_events(reply.last_chunks(notice, usage), last=True)
        else:
            await self.send_json(reply.whole(notice, usage), headers=self.run_headers(started))

    async def _relay(self, started: Started, reply: Reply, *, is_streamed: bool) -> None:
        with self.follow(started) as follower:
            if is_streamed:
                await self.begin_events(self.run_headers(started))
                await self.send_events(reply.chunk({"role": "assistant", "content": ""}))
            async with aclosing(follower.batches()) as batches:
                async for events in batches:
                    deltas = list(reply.take(events))
                    if is_streamed and (deltas or not events):
                        await self.send_events(b"".join(map(reply.chunk, deltas)))

    def _begin(
        self, body: bytes, arrived_at: datetime
    ) -> tuple[ChatCompletionRequest, Started | Unread, bool]:
        """The last says whether the answer is to be JSON."""
        caller, stamp = self.authenticate(Scope.RUN)
        request = parse_body(ChatCompletionRequest, body)
        agent = _agent_named(request.model, caller, stamp)
        assert agent.version
        schema = request.output_schema or compiled_version(agent.version).snapshot.output_schema
        message_id = fingerprint(body)
        key = checked_idempotency_key(self.header(b"idempotency-key"))
        start: Callable[..., Started] = start_run
        session_key = f"{ONE_REQUEST}{uuid.uuid5(uuid.NAMESPACE_OID, key) if key else uuid.uuid4()}"
        if not key and (retries := self.header(b"x-stainless-retry-count")):
            attempt = Attempt(retries != "0", arrived_at)
            if attempt.is_retry and (found := attempt.run_of_another(message_id, caller)):
                return request, found, bool(schema)  # Without reading its documents again.
            start, session_key = attempt.start, attempt.new_session_key()
        message = replace(
            new_message(request),
            session_key=session_key,
            message_id=message_id,
            idempotency_key=key,
            overrides=read_overrides(self.header, caller, stamp),
            traceparent=self.header(b"traceparent"),
        )
        started = start_unless_unread(request.model, message, caller, stamp, start)
        return request, started, bool(schema)

    def refusal_headers(self, refusal: Refusal) -> list[tuple[bytes, bytes]]:
        of_run = self.run_headers(self._started) if self._started else []
        return [*super().refusal_headers(refusal), *of_run]
