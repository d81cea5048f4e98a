"""Masking at the model's door: all that goes in is masked, all that comes out is put back."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import msgspec
from jsonschema import ValidationError
from jsonschema.protocols import Validator

from agents.llm.wire import Message, ModelRequest
from config.core import exact_json
from sessions.middleware.masking import PLACEHOLDER, Masker
from sessions.middleware.numbers import plain

NOTE = (
    "Some numbers are shown to you as placeholders in square brackets. Copy one exactly, as a "
    "string, wherever its number belongs, even in SQL or where a number is asked for: it is put "
    "back. Two that differ only in a last part of four letters are one number, spaced differently."
)
LEFT_OVER = re.compile(r"MASKED-(?:CARD|ACCOUNT|ID)", re.IGNORECASE)
_STRING = r'"(?:[^"\\]|\\.)*"'
_STRING_OR_BARE = re.compile(rf"{_STRING}|[-\d.]*(?:{PLACEHOLDER.pattern})[\d.]*")


def _quoted(json: str) -> str:
    return _STRING_OR_BARE.sub(lambda m: m[0] if m[0][0] == '"' else f'"{m[0]}"', json)


def masked_request(masker: Masker, request: ModelRequest) -> ModelRequest:
    known = masker.numbers_known
    masked = _masked_once(masker, request)
    # A later message may hold the label of a number that an earlier one gives bare.
    return masked if masker.numbers_known == known else _masked_once(masker, request)


def with_note(prompt: str) -> str:
    return f"{prompt}\n\n{NOTE}"


def _masked_once(masker: Masker, request: ModelRequest) -> ModelRequest:
    tools = request.tools and msgspec.Raw(_quoted(masker.mask(bytes(request.tools).decode())))
    return replace(request, messages=[_masked(masker, m) for m in request.messages], tools=tools)


def _masked(masker: Masker, message: Message) -> Message:
    masked = type(message)(message)
    for key in ("content", "reasoning_content"):
        if isinstance(content := message.get(key), str):
            masked[key] = masker.mask(content)
        elif content:
            masked[key] = [
                {**p, "text": masker.mask(p["text"])} if "text" in p else p for p in content
            ]
    if calls := message.get("tool_calls"):
        masked["tool_calls"] = [_masked_call(masker, call) for call in calls]
    return masked


def _masked_call(masker: Masker, call: dict[str, Any]) -> dict[str, Any]:
    arguments = _quoted(masker.mask(call["function"]["arguments"]))
    return {**call, "function": {**call["function"], "arguments": arguments}}


def unmasked_json(masker: Masker, text: str, validator: Validator | None) -> str:
    """Each number as it was written or, where the schema refuses that, bare or as an integer."""
    text = _quoted(text)
    try:
        value = exact_json.loads(masker.unmask(text))
        slots = list(_slots(exact_json.loads(text), value, ()))
        if not slots or validator is None:
            return masker.unmask(text)
        for convert in (plain, _as_integer):
            refused = set(_paths(validator.iter_errors(value)))
            for path, holder in slots:
                if path in refused:
                    holder[path[-1]] = convert(holder[path[-1]])
        return exact_json.dumps(value)
    except Exception:  # Bad JSON and bad schemas are reported by the check that follows.
        return masker.unmask(text)


def _as_integer(digits: str) -> int | str:
    return int(digits) if digits.isdecimal() and digits[0] != "0" else digits


def _slots(masked: Any, real: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The places whose whole value was a placeholder."""
    if isinstance(masked, dict | list):
        keys = list(real) if isinstance(real, dict) else range(len(real))
        items = masked.values() if isinstance(masked, dict) else masked
        for key, item in zip(keys, items, strict=True):
            if isinstance(item, str) and PLACEHOLDER.fullmatch(item) and item != real[key]:
                yield (*path, key), real
            yield from _slots(item, real[key], (*path, key))


def _paths(errors: Iterable[ValidationError]) -> Iterator[tuple[Any, ...]]:
    for error in errors:
        yield tuple(error.absolute_path)
        yield from _paths(error.context or ())
