"""A span's name and attributes in OpenTelemetry's GenAI conventions.

The names are written out: the Python package marks its constants for them as deprecated.
"""

from typing import Any

from config.core import exact_json
from sessions.models import Run
from sessions.tracing.parts import present
from sessions.tracing.shapes import Span

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_OWN_DETAILS = (
    "status",
    "state",
    "review",
    "mode",
    "layer",
    "attempt",
    "rows",
    "passages",
    "skill",
)


def _operation(span: Span) -> str | None:
    if "state" in span.details:
        return "execute_tool"
    operations = {"agent": "invoke_agent", "model": "chat", "compaction": "chat"}
    return (operations | {"retrieval": "retrieval"}).get(span.kind)


def name_of(span: Span) -> str:
    return f"{_operation(span) or span.kind} {span.details.get('model', span.name)}".strip()


def attributes_of(span: Span, root: Run) -> dict[str, Any]:
    operation, details = _operation(span), span.details
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.conversation.id": str(root.session_id),
        "countersign.run.id": str(root.pk),
        "countersign.kind": span.kind,
        "countersign.cost": None if span.cost is None else float(span.cost),
        "gen_ai.usage.input_tokens": span.input_tokens,
        "gen_ai.usage.cache_read.input_tokens": span.cached_tokens,
        "gen_ai.usage.output_tokens": span.output_tokens,
        **{f"countersign.{name}": details.get(name) for name in _OWN_DETAILS},
    }
    if span.failed:
        attributes["error.type"] = str(details.get("http_status") or details.get("fault", "_OTHER"))
    if operation == "invoke_agent":
        attributes |= {
            "gen_ai.agent.name": span.name,
            "gen_ai.agent.version": str(details["version"]),
            "countersign.is_candidate": details["is_candidate"],
            "user.name": root.user.username,
        }
    elif operation == "chat":
        attributes |= _of_a_model(details)
    elif operation == "execute_tool":
        attributes |= {
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.call.id": span.id,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.arguments": span.content.get("arguments"),
            "gen_ai.tool.call.result": span.content.get("result"),
        }
    if message := span.content.get("message"):
        attributes["gen_ai.input.messages"] = _messages("user", message)
    if answer := span.content.get("answer"):
        reason = details.get("finish_reason", "stop")
        attributes["gen_ai.output.messages"] = _messages("assistant", answer, finish_reason=reason)
    return present(**attributes)


def _of_a_model(details: dict[str, Any]) -> dict[str, Any]:
    provider, first = details.get("provider", ""), details.get("first_token_ms")
    reason = details.get("finish_reason")
    return {
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
        "gen_ai.request.model": details.get("model"),
        "gen_ai.response.finish_reasons": [reason] if reason else None,
        "gen_ai.response.time_to_first_chunk": None if first is None else first / 1000,
    }


def _messages(role: str, text: str, **more: str) -> str:
    return exact_json.dumps([{"role": role, "parts": [{"type": "text", "content": text}], **more}])
