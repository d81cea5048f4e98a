"""/api/v1/agents/{slug}/a2a, and its card. The SDK is imported at the first call."""

import asyncio
import importlib
import os
import uuid
from contextlib import ExitStack
from functools import cache
from typing import Any

from agents.live import LiveAgent, usable_agent
from config.accounts.caller import Caller
from config.accounts.models import Scope
from config.accounts.tokens import authenticate_bearer
from config.core import exact_json
from config.core.consumers import StreamConsumer
from config.core.database import in_database
from config.core.errors import Invalid, Refusal
from sessions.protocols.addresses import origin_of
from sessions.protocols.streaming import RunConsumer

PARSE_ERROR, SERVER_ERROR = -32700, -32000


class NotJson(Invalid):
    status = 200
    """As JSON-RPC has it."""


@cache
def _import_sdk() -> None:
    # Runs have spans of their own, and the SDK warns that these are deprecated.
    os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
    importlib.import_module("sessions.protocols.a2a.dispatching")


async def _sdk_imported() -> None:
    """It takes most of a second, for which no stream should stall."""
    if not _import_sdk.cache_info().currsize:
        await asyncio.to_thread(_import_sdk)


def _admit(consumer: StreamConsumer) -> tuple[LiveAgent, Caller, uuid.UUID]:
    slug, header = consumer.route["slug"], consumer.header(b"authorization")
    caller, stamp = authenticate_bearer(header, Scope.RUN, Scope.READ, agent=slug)
    return usable_agent(stamp, slug, caller), caller, stamp


class CardConsumer(StreamConsumer):
    method = "GET"

    async def handle(self, body: bytes) -> None:
        admitted = await in_database(_admit, self)
        await _sdk_imported()
        from sessions.protocols.a2a.card import card_for

        await self.send_json(await in_database(card_for, *admitted, origin_of(self)))


class A2aConsumer(RunConsumer):
    _request_id: object = None

    async def handle(self, body: bytes) -> None:
        admitted = await in_database(self._admit, body)
        await _sdk_imported()
        from sessions.protocols.a2a.dispatching import dispatch
        from sessions.protocols.a2a.handler import Handler

        with ExitStack() as until_answered:
            await dispatch(self, Handler(self, until_answered, *admitted), body)

    def _admit(self, body: bytes) -> tuple[LiveAgent, Caller, uuid.UUID]:
        admitted = _admit(self)
        try:  # The SDK's reader lets through what cannot be written again: NaN, half a character.
            request = exact_json.loads(body)
        except ValueError as error:
            raise NotJson(f"Not valid JSON ({error}).") from None
        if isinstance(request, dict) and type(request.get("id")) in (str, int):
            self._request_id = request["id"]
        return admitted

    def refusal_body(self, refusal: Refusal) -> dict[str, Any]:
        code = PARSE_ERROR if isinstance(refusal, NotJson) else SERVER_ERROR
        error = {"code": code, "message": refusal.message, "data": {"code": refusal.code}}
        return {"jsonrpc": "2.0", "id": self._request_id, "error": error}

    def refusal_frames(self, refusal: Refusal) -> bytes:
        return b"event: error\ndata: %b\n\n" % exact_json.encode(self.refusal_body(refusal))
