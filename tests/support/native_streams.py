"""Streams in Anthropic's and Gemini's own formats, for `FakeModel.will_stream`."""

import json

from tests.support.fake_model import sse

ANTHROPIC = {"model": "anthropic/claude-sonnet-5", "api_key": "key-of-anthropic"}
GEMINI = {"model": "gemini/gemini-flash-latest", "api_key": "key-of-gemini"}


def claude_event(kind, **fields):
    return b"event: %b\n%b" % (kind.encode(), sse({"type": kind, **fields}))


def claude_text(text):
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}


def claude_thinking(*pieces, signature):
    thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in pieces]
    signed = {"type": "signature_delta", "signature": signature}
    return {"type": "thinking", "thinking": "", "signature": ""}, *thoughts, signed


def claude_redacted(data):
    return ({"type": "redacted_thinking", "data": data},)


def claude_call(name, arguments, call_id="toolu_1"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    pieces = [{"type": "input_json_delta", "partial_json": part} for part in (text[:5], text[5:])]
    return {"type": "tool_use", "id": call_id, "name": name, "input": {}}, *pieces


def claude(*blocks, stop="end_turn"):
    """Each block is its start and its deltas. With no `stop`, the stream is cut after them."""
    usage = {"input_tokens": 7, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": 100, "cache_creation_input_tokens": 20}
    start = {"id": "m", "role": "assistant", "model": "claude", "content": [], "usage": usage}
    events = [claude_event("message_start", message=start), claude_event("ping")]
    for index, (block, *deltas) in enumerate(blocks):
        events.append(claude_event("content_block_start", index=index, content_block=block))
        events += [claude_event("content_block_delta", index=index, delta=d) for d in deltas]
        events.append(claude_event("content_block_stop", index=index))
    if stop:
        ending = {"delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
        events += [claude_event("message_delta", **ending), claude_event("message_stop")]
    return events


def gemini_call(name, arguments, **more):
    return {"functionCall": {"name": name, "args": arguments}, **more}


def gemini(*parts, stop="STOP", counted=True):
    """One event for each part. With no `stop`, the stream is cut after them."""
    events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    if stop:
        events[-1]["candidates"][0]["finishReason"] = stop
    if stop and counted:
        events[-1]["usageMetadata"] = {
            "promptTokenCount": 127,
            "cachedContentTokenCount": 100,
            "candidatesTokenCount": 5,
            "totalTokenCount": 132,
        }
    return list(map(sse, events))
