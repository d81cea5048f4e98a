"""The “Test” button: a short conversation that needs all that an agent needs of a model."""

from dataclasses import dataclass, replace

import msgspec
from django.utils.translation import gettext as _

from agents.arguments import BadArguments, parse_arguments
from agents.llm.assembly import AT_TOKEN_LIMIT, Answer
from agents.llm.client import ask_model
from agents.llm.endpoint import ModelEndpoint, breaker_subject
from agents.llm.failures import Fault, ModelFailure
from agents.llm.wire import Message, ModelRequest
from agents.models import LanguageModel
from agents.snapshot import ModelChoice
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core import audit, exact_json
from config.core.breakers import count_success
from config.core.outbound import run_apart

LONGEST_SECONDS = 60
MAX_TOKENS = 4096

_TOOL = {
    "name": "get_balance",
    "description": "Look up the balance of an account.",
    "parameters": {
        "type": "object",
        "properties": {"account": {"type": "string"}},
        "required": ["account"],
    },
}
_TOOLS = msgspec.Raw(exact_json.encode([{"type": "function", "function": _TOOL}]))


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    passed: bool
    detail: str


def probe_model(row: LanguageModel, *, actor: Caller) -> list[Finding]:
    """It asks this model alone, once per question. Call it outside a transaction: it waits."""
    actor.require_role(INTEGRATORS)
    endpoint = ModelEndpoint.of(row)
    seconds = min(endpoint.total_seconds, LONGEST_SECONDS)
    endpoint = replace(endpoint, retries=0, total_seconds=seconds)
    findings = [_check_streaming(endpoint)]
    if findings[0].passed:
        count_success(breaker_subject(row.name))
        findings.append(_check_tool_calling(endpoint))
    details = {finding.check: finding.passed for finding in findings}
    audit.record("languagemodel.tested", row, actor=actor.username, details=details)
    return findings


def _ask(endpoint: ModelEndpoint, messages: list[Message], tools: msgspec.Raw | None) -> Answer:
    request = ModelRequest(messages, tools, ModelChoice(name=endpoint.name, max_tokens=MAX_TOKENS))
    return run_apart(ask_model(endpoint, request, lambda _reasoning, _text: None))


def _check_streaming(endpoint: ModelEndpoint) -> Finding:
    try:
        answer = _ask(endpoint, [{"role": "user", "content": "Say hello in five words."}], None)
    except ModelFailure as failure:
        return Finding("streaming", False, _explained(_("Streaming failed: %s."), failure))
    if not answer.text.strip() and answer.finish_reason not in AT_TOKEN_LIMIT:
        return Finding("streaming", False, _("The model was reached, but its answer was empty."))
    detail = _("Streaming works.")
    if answer.usage.prompt_tokens is None:
        detail += " " + _("It reports no token counts, so its cost will be unknown.")
    return Finding("streaming", True, detail)


def _check_tool_calling(endpoint: ModelEndpoint) -> Finding:
    question = {"role": "user", "content": "Use your tool to look up the balance of account 1001."}
    try:
        answer = _ask(endpoint, [question], _TOOLS)
        if not (problem := _problem_with_calls(answer)):
            _ask(endpoint, [question, *_with_results(answer)], _TOOLS)
    except ModelFailure as failure:
        problem = _explained(_("Tool calling failed: %s."), failure)
    return Finding("tool_calling", not problem, problem or _("Tool calling works."))


def _problem_with_calls(answer: Answer) -> str:
    if not any(call.name == _TOOL["name"] for call in answer.calls):
        return _(
            "It did not call the tool that it was asked to call. Agents with tools need another "
            "model, or tool calling switched on at its server."
        )
    try:
        for call in answer.calls:
            parse_arguments(call.arguments)
    except BadArguments:
        return _("It called the tool, but its arguments were not a JSON object.")
    return ""


def _with_results(answer: Answer) -> list[Message]:
    calls: list[Message] = [
        {
            "id": call.provider_id or f"call_{position}",
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments or "{}"},
            **call.echo,
        }
        for position, call in enumerate(answer.calls)
    ]
    turn = {"role": "assistant", "content": answer.text or None, "tool_calls": calls, **answer.echo}
    if answer.wants_reasoning_back:
        turn["reasoning_content"] = answer.reasoning
    return [turn, *({"role": "tool", "tool_call_id": c["id"], "content": "12.50"} for c in calls)]


def _explained(sentence: str, failure: ModelFailure) -> str:
    return f"{sentence % failure} {_advice(failure)}".strip()


def _advice(failure: ModelFailure) -> str:
    status = failure.status
    if status is None:
        if failure.fault is Fault.SETTINGS:
            return ""
        return _("Check the address, which usually ends in /v1, and that the server is running.")
    if status in (401, 403):
        return _("Check the key, and that it belongs to this provider and may use this model.")
    if status in (402, 429):
        return _("The account may be out of credit or over its rate limit.")
    if status in (404, 405):
        return _("Check the model's name, and the address, which usually ends in /v1.")
    if status < 400:
        return _("The address leads on to another. Enter that one, perhaps with https://.")
    if status < 500:
        return _("Check the model's name and the options under “Requests”.")
    return _("The provider has a fault of its own. Try again later.")
