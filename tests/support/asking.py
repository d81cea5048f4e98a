"""Asking a fake model directly, with no run around it."""

import msgspec

from agents.llm.client import ask_model
from agents.llm.endpoint import ModelEndpoint
from agents.llm.wire import ModelRequest
from agents.models import LanguageModel
from agents.snapshot import ModelChoice
from config.core.outbound import run_apart

_FUNCTION = {
    "name": "pay",
    "description": "Pay",
    "parameters": {"type": "object", "properties": {}},
}
TOOLS = msgspec.Raw(msgspec.json.encode([{"type": "function", "function": _FUNCTION}]))


def ask(model, /, shown=None, tools=None, **fields):
    """`fields` are those of the model's row. The text that is passed on goes to `shown`."""
    usual = {"name": "main", "model": "openai/x", "api_base": model.api_base}
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    request = ModelRequest(messages, tools, ModelChoice(name="main", max_tokens=2000))
    shown = [] if shown is None else shown
    endpoint = ModelEndpoint.of(LanguageModel(**usual | fields))
    return run_apart(ask_model(endpoint, request, lambda _, text: shown.append(text)))
