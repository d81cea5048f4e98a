"""The SDK reads the JSON-RPC, of version 1.0 or 0.3, and writes the answers. We send them."""

from collections.abc import AsyncIterator
from typing import Any

from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from starlette.requests import Request

from config.core import exact_json
from sessions.protocols.a2a.handler import Handler
from sessions.protocols.streaming import RunConsumer

VERSION_NOT_SUPPORTED = -32009


async def dispatch(consumer: RunConsumer, handler: Handler, body: bytes) -> None:
    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    dispatcher = JsonRpcDispatcher(handler, enable_v0_3_compat=True)
    response = await dispatcher.handle_requests(Request(dict(consumer.scope), receive))
    events: AsyncIterator[dict[str, str]] | None = getattr(response, "body_iterator", None)
    # Under 0.3 nothing has been done until the first event is asked for.
    event = await anext(events) if events else None
    if handler.turned_away:
        raise handler.turned_away
    headers = consumer.run_headers(handler.started) if handler.started else []
    if events is None:
        answer = exact_json.loads(bytes(response.body))
        if answer.get("error", {}).get("code") == VERSION_NOT_SUPPORTED:
            answer["error"]["message"] += " Send the header “A2A-Version: 1.0”."
        return await consumer.send_json(answer, headers=headers)
    await consumer.begin_events(headers)
    while event:
        name = f"event: {event['event']}\n" if "event" in event else ""
        await consumer.send_events(f"{name}data: {event['data']}\n\n".encode())
        event = await anext(events, None)
    return await consumer.send_events(b"", last=True)
