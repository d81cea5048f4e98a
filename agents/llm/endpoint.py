"""Where a model lives, and which transport reaches it."""

import os
from dataclasses import dataclass, field
from decimal import Decimal

from agents.models import LanguageModel

# Providers that speak OpenAI's format are called directly: their own address, their key's variable.
OPENAI_FORMAT = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "deepseek": ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "dashscope": ("https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "hosted_vllm": ("", ""),
}


@dataclass(frozen=True, slots=True)
class ModelEndpoint:
    name: str
    provider: str
    model: str
    """Without the provider's prefix."""
    api_base: str
    api_key: str = field(default="", repr=False)
    missing_variable: str = ""
    timeout_seconds: int = 120
    input_price: Decimal | None = None
    output_price: Decimal | None = None

    @classmethod
    def of(cls, row: LanguageModel) -> "ModelEndpoint":
        provider, slash, model = row.model.partition("/")
        if not slash:
            provider, model = ("openai" if row.api_base else ""), row.model
        own_address, own_variable = OPENAI_FORMAT.get(provider, ("", ""))
        # A provider's key goes to another address only if the row says so.
        variable = row.api_key_env or ("" if row.api_base else own_variable)
        api_key = row.api_key or os.environ.get(variable, "").strip()
        return cls(
            name=row.name,
            provider=provider,
            model=model,
            api_base=row.api_base.rstrip("/") or own_address,
            api_key=api_key,
            missing_variable="" if api_key else variable,
            timeout_seconds=row.timeout_seconds,
            input_price=row.input_price,
            output_price=row.output_price,
        )

    @property
    def speaks_openai_format(self) -> bool:
        return self.provider in OPENAI_FORMAT and bool(self.api_base)

    def cost(self, input_tokens: int | None, output_tokens: int | None) -> Decimal | None:
        """None when a price or a count is unknown."""
        if self.input_price is None or self.output_price is None:
            return None
        if input_tokens is None or output_tokens is None:
            return None
        return (self.input_price * input_tokens + self.output_price * output_tokens) / 1_000_000
