"""The steps that `litellm.acompletion` takes for Gemini's streamGenerateContent."""

import re
import secrets
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import msgspec
from litellm.llms.gemini.common_utils import get_api_key_from_env
from litellm.llms.vertex_ai.gemini import long_decode
from litellm.llms.vertex_ai.gemini import rejected_thought_signature_retry as signatures
from litellm.llms.vertex_ai.gemini import vertex_and_google_ai_studio_gemini as gemini
from litellm.llms.vertex_ai.gemini.transformation import async_transform_request_body
from litellm.secret_managers.main import get_secret_str

from agents.llm.endpoint import ModelEndpoint
from agents.llm.litellm_transport import key_for
from agents.llm.native.exchange import Exchange, Json
from agents.llm.wire import Delta
from config.core import exact_json

_IN_ANY_EVENT = {"candidates", "usageMetadata", "modelVersion", "responseId"}
_IN_ANY_CANDIDATE = {"content", "index"}
_MARK = secrets.token_hex(8)
_MARKED_NUMBER = re.compile(rf'"{_MARK}([^"]+)"')


def _float_or_marked(digits: str) -> float | str:
    """LiteLLM writes a call's arguments anew. A number that is no float passes through as text."""
    number = float(digits)
    spellings = (Decimal(repr(number)), Decimal(f"{number:.17g}"))
    return number if exact_json.loads(digits) in spellings else _MARK + digits


_decode_call = msgspec.json.Decoder(Json, float_hook=_float_or_marked).decode


class GeminiExchange(Exchange):
    _held_counts: Json | None = None

    @staticmethod
    def key_of(endpoint: ModelEndpoint) -> str | None:
        return key_for(endpoint) or get_api_key_from_env()

    async def translate(self, messages: list[Any], parameters: Json) -> None:
        endpoint, key = self.endpoint, self.key_of(self.endpoint)
        parameters.pop("stream", None)
        shared: Json = {
            "model": self.model,
            "custom_llm_provider": "gemini",
            "gemini_api_key": key,
            "api_base": endpoint.api_base or get_secret_str("GEMINI_API_BASE"),
            "stream": True,
            "vertex_project": None,
            "vertex_location": None,
        }
        credential, self.url = gemini.VertexLLM().get_token_and_url(
            auth_header=None, vertex_credentials=None, **shared
        )
        self.headers = gemini.VertexGeminiConfig().validate_environment(
            api_key=credential,
            headers=dict(endpoint.headers),
            model=self.model,
            messages=messages,
            optional_params=parameters,
            litellm_params=self.settings,
        )
        # Its logging object is dear to make, and these are all that is read of it.
        log: Any = SimpleNamespace(optional_params={}, litellm_params=self.settings)
        self.body = await async_transform_request_body(
            messages=messages,
            optional_params=parameters,
            litellm_params=self.settings,
            logging_obj=log,
            context_caching=False,
            client=None,
            timeout=None,
            extra_headers=None,
            vertex_auth_header=None,
            **shared,
        )
        resume: Any = SimpleNamespace(request_body=self.body)
        self.parser = gemini.ModelResponseIterator(None, False, log, resume=resume)

    def mended_body(self, refusal: str) -> Any:
        if not signatures.names_rejected_thought_signature(400, refusal):
            return None
        return signatures.with_placeholder_thought_signatures(self.body)

    def words_in(self, event: Any) -> Json | None:
        match event:
            case {"candidates": [{"content": {"parts": [{"text": _} as part]}} as candidate]}:
                is_plain = event.keys() <= _IN_ANY_EVENT and candidate.keys() <= _IN_ANY_CANDIDATE
                return part if is_plain and len(part) == 1 else None
        return None

    def go_on(self) -> bool:
        """Gemini hands over a very long answer in parts, each with a token for the next."""
        token, self.parser._pending_hop_token = self.parser._pending_hop_token, None
        if token:
            self.parser._start_hop(None, token)
            self.body = long_decode.hop_request(self.body, token)
            self.awaits_continuation = True
        return bool(token)

    def decode(self, event: bytes) -> Json:
        return _decode_call(event) if b'"functionCall"' in event else super().decode(event)

    def take_in(self, event: Json) -> Delta | None:
        """Each event has the counts so far. They are dear to parse, and only the last matter."""
        if self.has_begun and not self.finish_reason and self.words_in(event):
            self._held_counts = event.pop("usageMetadata", self._held_counts)
        elif self._held_counts:
            event.setdefault("usageMetadata", self._held_counts)
            self._held_counts = None
        return super().take_in(event)

    def finish_reason_in(self, piece: Any) -> str | None:
        """A choice also says `stop` where Gemini has named no reason."""
        named = piece.hidden_params.get(gemini.PROVIDER_FINISH_REASONS_HIDDEN_PARAM, ())
        return dict(named).get(0)

    def delta_in(self, piece: Any) -> Delta:
        delta = super().delta_in(piece)
        for call in delta.tool_calls or ():
            if call.function and isinstance(call.function.arguments, str):
                call.function.arguments = _MARKED_NUMBER.sub(r"\1", call.function.arguments)
        return delta
