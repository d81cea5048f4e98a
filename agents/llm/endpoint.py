"""Where a model lives, which transport reaches it, and what its tokens cost."""

import hashlib
import os
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from agents.llm.extras import read_pairs
from agents.llm.providers import OPENAI_FORMAT
from agents.llm.wire import Usage
from agents.models import LanguageModel
from config.core.breakers import CLOSED, BreakerState
from config.core.redaction import without_secrets


@dataclass(frozen=True, slots=True)
class Prices:
    """Per million tokens."""

    input: Decimal | None = None
    cached_input: Decimal | None = None
    cache_write: Decimal | None = None
    output: Decimal | None = None
    up_to_tokens: int | None = None
    """A longer prompt costs more than is listed."""

    @classmethod
    def of(cls, row: LanguageModel) -> "Prices":
        is_typed = row.input_price is not None and row.output_price is not None
        return cls(
            input=row.figure("input_price"),
            cached_input=row.figure("cached_input_price"),
            cache_write=row.figure("cache_write_price"),
            output=row.figure("output_price"),
            up_to_tokens=None if is_typed else row.listing.get("priced_up_to"),
        )

    def cost(self, usage: Usage) -> Decimal | None:
        """None when a count, or the price of any token that was used, is unknown."""
        if self.input is None or usage.prompt_tokens is None or usage.completion_tokens is None:
            return None
        read, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
        fresh = usage.prompt_tokens - read - written
        if fresh < 0 or usage.prompt_tokens > (self.up_to_tokens or usage.prompt_tokens):
            return None
        total = self.input * fresh
        for tokens, price in (
            (read, self.cached_input),
            (written, self.cache_write),
            (usage.completion_tokens, self.output),
        ):
            if tokens:
                if price is None:
                    return None
                total += price * tokens
        return total / 1_000_000


@dataclass(frozen=True, slots=True)
class ModelEndpoint:
    name: str
    provider: str
    model: str
    """Without the provider's prefix."""
    api_base: str
    origin: str
    """Tells this model at this address from all others: only it gets its reasoning back."""
    api_key: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    query: dict[str, str] = field(repr=False)
    body: dict[str, Any]
    missing_variable: str
    first_token_seconds: int
    stall_seconds: int
    total_seconds: int
    retries: int
    must_call_a_tool: bool
    parallel_tool_calls: bool
    marks_cache: bool
    prices: Prices
    context_window: int | None = None
    breaker: BreakerState = CLOSED
    fallback: "ModelEndpoint | None" = None

    @classmethod
    def of(cls, row: LanguageModel) -> "ModelEndpoint":
        """The model by itself. `routes.live_route` adds its breaker and fallbacks."""
        provider, model = row.provider, row.bare_model
        own_address, own_variable = OPENAI_FORMAT.get(provider, ("", ""))
        api_base = row.api_base.rstrip("/") or own_address
        if provider.startswith("ollama") and not api_base.endswith("/v1"):
            api_base += "/v1"
        # A provider's key goes to another address only if the row says so.
        variable = row.api_key_env or ("" if row.api_base else own_variable)
        api_key = row.api_key or os.environ.get(variable, "").strip()
        is_claude = provider == "anthropic" or (
            "claude" in model.lower() and provider in ("", "openrouter", "bedrock", "vertex_ai")
        )
        is_gemini = provider in ("", "gemini", "vertex_ai") and not is_claude
        return cls(
            name=row.name,
            provider=provider,
            model=model,
            api_base=api_base,
            origin=hashlib.sha256(f"{api_base} {provider}/{model}".encode()).hexdigest()[:12],
            api_key=api_key,
            headers=read_pairs(row.extra_headers),
            query=read_pairs(row.extra_query),
            body=row.extra_body or {},
            missing_variable="" if api_key else variable,
            first_token_seconds=row.timeout_seconds,
            stall_seconds=row.stall_seconds or row.timeout_seconds,
            total_seconds=row.total_seconds,
            retries=row.retries,
            must_call_a_tool=row.tool_choice == row.ToolChoice.REQUIRED,
            parallel_tool_calls=row.parallel_tool_calls,
            # For Gemini, which caches by itself, LiteLLM would buy storage with each mark.
            marks_cache=(row.prompt_caching == row.Caching.ALWAYS and not is_gemini)
            or (row.prompt_caching == row.Caching.AUTO and is_claude),
            prices=Prices.of(row),
            context_window=row.figure("context_window"),
        )

    @property
    def speaks_openai_format(self) -> bool:
        return self.provider in OPENAI_FORMAT and bool(self.api_base)

    def without_secrets(self, text: str) -> str:
        """Providers and libraries quote the request in their errors."""
        values = [self.api_key, *self.headers.values(), *self.query.values()]
        return without_secrets(text, values)


def breaker_subject(model_name: str) -> str:
    return f"model:{model_name}"
