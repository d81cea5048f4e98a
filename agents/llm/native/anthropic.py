"""The steps that `litellm.acompletion` takes for Anthropic's Messages API."""

from functools import lru_cache
from typing import Any

from litellm.anthropic_beta_gated_fields import strip_beta_gated_request_body
from litellm.anthropic_beta_headers_manager import update_request_with_filtered_beta
from litellm.litellm_core_utils.url_utils import ensure_api_route
from litellm.llms.anthropic import common_utils
from litellm.llms.anthropic.chat.handler import ModelResponseIterator
from litellm.llms.anthropic.chat.transformation import (
    ANTHROPIC_TOOL_NAME_REVERSE_MAP_KEY,
    AnthropicConfig,
    with_extra_body_fields,
)
from litellm.secret_managers.main import get_secret_bool

from agents.llm.endpoint import ModelEndpoint
from agents.llm.litellm_transport import key_for
from agents.llm.native.exchange import Exchange, Json


@lru_cache(maxsize=64)
def _takes_effort_per_turn(model: str) -> bool:
    return common_utils.supports_per_turn_effort(model, "anthropic", {})


class AnthropicExchange(Exchange):
    @staticmethod
    def key_of(endpoint: ModelEndpoint) -> str | None:
        return key_for(endpoint) or AnthropicConfig.get_api_key()

    async def translate(self, messages: list[Any], parameters: Json) -> None:
        endpoint, model, config = self.endpoint, self.model, AnthropicConfig()
        self.url = endpoint.api_base or config.get_api_base() or ""
        if not get_secret_bool("LITELLM_ANTHROPIC_DISABLE_URL_SUFFIX"):
            self.url = ensure_api_route(self.url, "v1/messages")
        headers: Json = config.validate_environment(
            api_key=self.key_of(endpoint),
            api_base=self.url,
            headers=dict(endpoint.headers),
            model=model,
            messages=messages,
            optional_params=dict(with_extra_body_fields(parameters)),
            litellm_params=self.settings,
        )
        # Its async form only adds the fetching of media by address, which messages never hold.
        body = config.transform_request(model, messages, parameters, self.settings, headers)
        self.headers, body = update_request_with_filtered_beta(
            headers=headers, request_data=body, provider="anthropic", api_base=self.url
        )
        allowed = strip_beta_gated_request_body(
            body,
            self.headers,
            drop_params=True,
            model=model,
            provider="anthropic",
            supports_per_turn_effort=_takes_effort_per_turn(model),
        )
        self.body = dict(allowed)
        names = self.settings.get(ANTHROPIC_TOOL_NAME_REVERSE_MAP_KEY)
        self.parser = ModelResponseIterator(None, sync_stream=False, tool_name_reverse_map=names)

    def mended_body(self, refusal: str) -> Json | None:
        if not common_utils.is_anthropic_tool_use_id_pattern_error(refusal):
            return None
        renamed = common_utils.messages_with_renamed_tool_use_ids(self.body["messages"])
        return None if renamed is None else {**self.body, "messages": list(renamed)}

    def words_in(self, event: Any) -> Json | None:
        match event:
            case {"type": "content_block_delta", "delta": {"type": "text_delta"} as part}:
                return part
        return None
