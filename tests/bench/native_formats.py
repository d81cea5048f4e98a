"""Anthropic's and Gemini's formats for the mock model.

A request is read into OpenAI's terms, as far as the mock needs them. A reply is written as a list
of writes, one for each piece, and each write is a list of server-sent events.
"""

from __future__ import annotations

from typing import Any

import orjson

Json = dict[str, Any]
Writes = list[list[bytes]]


def read_anthropic(request: Json) -> Json:
    messages = []
    for message in request["messages"]:
        content = message["content"]
        results = [] if isinstance(content, str) else [p for p in content if "tool_use_id" in p]
        messages += [{"role": "tool", "content": part["content"]} for part in results] or [message]
    return {"messages": messages, "tools": [{"function": t} for t in request.get("tools", ())]}


def read_gemini(request: Json) -> Json:
    messages = []
    for turn in request["contents"]:
        found = (p.get("functionResponse") or p.get("function_response") for p in turn["parts"])
        results = [orjson.dumps(result["response"]).decode() for result in found if result]
        role = "assistant" if turn.get("role") == "model" else "user"
        said = {"role": role, "content": turn["parts"]}
        messages += [{"role": "tool", "content": result} for result in results] or [said]
    tools = [
        {"function": function}
        for tool in request.get("tools", ())
        for function in tool.get("functionDeclarations") or tool.get("function_declarations", ())
    ]
    return {"messages": messages, "tools": tools}


def write_anthropic(pieces: list[str], call: Json | None, spent: int) -> Writes:
    def event(kind: str, **fields: object) -> bytes:
        return b"event: %b\ndata: %b\n\n" % (kind.encode(), orjson.dumps({"type": kind, **fields}))

    block: Json = {"type": "text", "text": ""}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    if call:
        function = call["function"]
        block = {"type": "tool_use", "id": call["id"], "name": function["name"], "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": function["arguments"]}]
    usage = {"input_tokens": spent, "output_tokens": 1}
    usage |= {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock"}
    writes = [[event("content_block_delta", index=0, delta=delta)] for delta in deltas] or [[]]
    writes[0][:0] = [
        event("message_start", message={**message, "content": [], "usage": usage}),
        event("content_block_start", index=0, content_block=block),
        event("ping"),
    ]
    end = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    writes[-1] += [
        event("content_block_stop", index=0),
        event("message_delta", delta=end, usage={**usage, "output_tokens": len(deltas)}),
        event("message_stop"),
    ]
    return writes


def write_gemini(pieces: list[str], call: Json | None, spent: int) -> Writes:
    """As from Google, every event carries the counts so far."""
    parts: list[Json] = [{"text": piece} for piece in pieces or [""]]
    if call:
        name, arguments = call["function"]["name"], orjson.loads(call["function"]["arguments"])
        parts = [{"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "c2ln"}]
    writes = []
    for made, part in enumerate(parts, 1):
        candidate = {"content": {"parts": [part], "role": "model"}, "index": 0}
        if made == len(parts):
            candidate["finishReason"] = "STOP"
        usage = {"promptTokenCount": spent, "candidatesTokenCount": made}
        event = {
            "candidates": [candidate],
            "usageMetadata": {**usage, "totalTokenCount": spent + made},
            "modelVersion": "mock",
            "responseId": "response-1",
        }
        writes.append([b"data: %b\r\n\r\n" % orjson.dumps(event)])
    return writes


FORMATS = {
    "/messages": (read_anthropic, write_anthropic),
    ":streamGenerateContent": (read_gemini, write_gemini),
}
"""By the end of the request's path."""
