"""From a session's blocks to a model's messages, in a form that every provider accepts."""

from collections.abc import Iterable
from typing import Any

from sessions.engine.events import StoredBlock
from sessions.models import Block

Message = dict[str, Any]

USER, ASSISTANT, TOOL = Block.Kind.USER.value, Block.Kind.ASSISTANT.value, Block.Kind.TOOL.value
NO_ANSWER = "(This request was stopped or failed before it was answered. It is not pursued.)"
NO_RESULT = "No result was recorded."
LEFT_OUT = "(An earlier request is left out here.)"


def build_messages(system_prompt: str, blocks: Iterable[StoredBlock]) -> list[Message]:
    messages: list[Message] = [{"role": "system", "content": system_prompt}]
    results: dict[str, Message] = {}
    run_begins = 1
    for _id, kind, _message_id, text, data in blocks:
        if kind == USER:
            if messages[-1]["role"] in ("user", "tool"):
                messages.append({"role": "assistant", "content": NO_ANSWER})
            run_begins = len(messages)
            messages.append({"role": "user", "content": text})
        elif kind == ASSISTANT:
            if not (data and "calls" in data):
                messages.append({"role": "assistant", "content": text})
                continue
            messages.append(_turn_with_calls(text, data))
            # Results are stored as they come, and sent in the order of their calls.
            for call in data["calls"]:
                result = {"role": "tool", "tool_call_id": call["provider_id"], "content": NO_RESULT}
                results[call["id"]] = result
                messages.append(result)
        elif kind == TOOL:
            results[data["call"]]["content"] = text
        elif kind == Block.Kind.CORRECTION:
            results[data["call"]]["content"] += f"\n\nLater: {text}"
        elif kind == Block.Kind.OMISSION:
            left_out = {id(message) for message in messages[run_begins:]}
            del messages[run_begins:]
            if text:
                stand_in = {"role": "assistant", "content": text}
                messages += [{"role": "user", "content": LEFT_OUT}, stand_in]
                results |= {call: stand_in for call, m in results.items() if id(m) in left_out}
    return messages


def _turn_with_calls(text: str, data: dict[str, Any]) -> Message:
    calls = [
        {
            "id": call["provider_id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": call["arguments"]},
            **call.get("echo", {}),
        }
        for call in data["calls"]
    ]
    message = {"role": "assistant", "content": text or None, "tool_calls": calls}
    if data.get("echo_reasoning"):
        message["reasoning_content"] = data["reasoning"]
    return message
