"""What is known of providers and their models: addresses, prices and context windows.

LiteLLM's price list is read as a file, because importing LiteLLM takes seconds and 200 MB.
"""

import gc
import importlib
import logging
import os
import warnings
from decimal import Decimal
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import msgspec

from config.core import exact_json

# Providers that speak OpenAI's format are called directly: their own address, their key's variable.
OPENAI_FORMAT = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "deepseek": ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "dashscope": ("https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "ollama": ("http://localhost:11434/v1", ""),
    "ollama_chat": ("http://localhost:11434/v1", ""),
    "hosted_vllm": ("", ""),
    "vllm": ("", ""),
}
NATIVE_FORMAT = ("anthropic", "gemini")
"""Called directly too, in their own formats. Of LiteLLM's providers, only they take a query."""

_PRICES = {
    "input_price": "input_cost_per_token",
    "cached_input_price": "cache_read_input_token_cost",
    "cache_write_price": "cache_creation_input_token_cost",
    "output_price": "output_cost_per_token",
}


@cache
def load_litellm() -> Any:
    """Only on first use. Set up to download nothing."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    warnings.filterwarnings("ignore", r"Items? .* on TypedDict class")  # About its own types.
    litellm: Any = importlib.import_module("litellm")
    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    # Their lines can quote a header or a query. What went wrong is reported with each run.
    for name in ("LiteLLM", "httpx"):
        logging.getLogger(name).disabled = True
    gc.freeze()  # Or each full collection would walk its objects, and halt every stream.
    return litellm


def _price_list() -> dict[str, msgspec.Raw]:
    path = distribution("litellm").locate_file(
        "litellm/model_prices_and_context_window_backup.json"
    )
    return msgspec.json.decode(Path(str(path)).read_bytes(), type=dict[str, msgspec.Raw])


@lru_cache(maxsize=256)
def _entry(provider: str, model: str) -> dict[str, Any]:
    prices = _price_list()
    for name in (f"{provider}/{model}", model):
        entry = exact_json.loads(bytes(prices.get(name, b"{}")))
        if entry and (name != model or provider in ("", entry.get("litellm_provider"))):
            return entry
    return {}


def is_known(provider: str, model: str) -> bool:
    """Whether the provider is known. Without one, whether the model's name tells it."""
    if provider in OPENAI_FORMAT or provider in NATIVE_FORMAT or _entry(provider, model):
        return True
    return bool(provider) and provider in load_litellm().provider_list


def listing_of(provider: str, model: str) -> dict[str, Any]:
    """Prices per million tokens, `priced_up_to` and `context_window`, as far as they are listed."""
    entry = _entry(provider, model)
    rates = (entry.get("tiered_pricing") or [entry])[0]
    listing: dict[str, Any] = {
        ours: exact_json.Number((Decimal(rates[theirs]) * 1_000_000).normalize())
        for ours, theirs in _PRICES.items()
        if rates.get(theirs) is not None
    }
    output_rate = rates.get("output_cost_per_token")
    if rates.get("output_cost_per_reasoning_token", output_rate) != output_rate:
        listing.pop("output_price", None)  # No one price is right for all output.
    steps = [
        int(key.removeprefix("input_cost_per_token_above_").removesuffix("k_tokens")) * 1000
        for key in rates
        if key.startswith("input_cost_per_token_above_") and key.endswith("k_tokens")
    ]
    if steps := steps or rates.get("range", [])[1:]:
        listing["priced_up_to"] = int(min(steps))
    if window := entry.get("max_input_tokens"):
        listing["context_window"] = int(window)
    return listing
