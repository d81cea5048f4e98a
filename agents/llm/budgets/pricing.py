"""What one attempt at an answer counts for. What the provider leaves unsaid is estimated."""

import math
from decimal import Decimal

from agents.llm.assembly import Answer
from agents.llm.budgets.meters import NANO, Use
from agents.llm.endpoint import ModelEndpoint, Prices
from agents.llm.wire import Message, ModelRequest
from config.core import exact_json

BYTES_PER_TOKEN = 3
TOKENS_PER_IMAGE = 1500
DEARER_FOR_LONG_PROMPTS = 2


def has_price(model: ModelEndpoint) -> bool:
    return model.prices.input is not None and model.prices.output is not None


def use_of(model: ModelEndpoint, request: ModelRequest, answer: Answer) -> Use:
    read, written = answer.usage.prompt_tokens, answer.usage.completion_tokens
    cost = model.prices.cost(answer.usage) if read else None
    if not read:  # No prompt is empty, but some servers say 0 for “not counted”.
        read = sum(map(_tokens_of, request.messages)) + _tokens_in(bytes(request.tools or b""))
    if not written:
        said = [answer.text, answer.reasoning, *(call.arguments for call in answer.calls)]
        written = _tokens_in("".join(said).encode(errors="replace"))
    if cost is None or not answer.usage.completion_tokens:
        cost = _dearest_cost(model.prices, read, written)
    return Use(0, read + written, math.ceil(cost * NANO))


def _tokens_in(text: bytes) -> int:
    return math.ceil(len(text) / BYTES_PER_TOKEN)


def _tokens_of(message: Message) -> int:
    if not isinstance(parts := message.get("content"), list):
        return _tokens_in(exact_json.encode(message))
    return sum(
        _tokens_in(exact_json.encode(part)) if "text" in part else TOKENS_PER_IMAGE
        for part in parts
    )


def _dearest_cost(prices: Prices, read: int, written: int) -> Decimal:
    """As if nothing had come from the cache."""
    cost = (prices.input or Decimal(0)) * read + (prices.output or 0) * written
    is_long = read > (prices.up_to_tokens or read)
    return cost * (DEARER_FOR_LONG_PROMPTS if is_long else 1) / 1_000_000
