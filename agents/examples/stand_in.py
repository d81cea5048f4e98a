"""A scripted stand-in for a model, in OpenAI's streaming format. It keeps no state.

For each request it plays the prompt's script again over the tool results in the conversation.
"""

import asyncio
import re
import uuid
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from agents.examples.case_scripts import pay_urgently, record_refund
from agents.examples.company import HARBOUR, MERIDIAN, NORTHSEA, SWIFT
from agents.examples.ledger import LEDGER
from agents.examples.memory_scripts import EXTRACTION, FORGET, REMEMBER, extraction, memory_script
from agents.examples.page_scripts import after_a_button, ask_how_much, page_script
from agents.examples.payment_run_scripts import pay_month_end_list
from agents.examples.payment_scripts import list_open_bills, list_payments, pay, quote_policy
from agents.examples.reconciling_scripts import reconcile_parcels
from agents.examples.scripting import (
    FOR_EACH_ROW,
    PAYMENT_FORM,
    QUERY_TABLES,
    SEARCH_KNOWLEDGE,
    ReadFailed,
    Script,
    Step,
    as_plain_text,
    paragraphs,
)
from agents.examples.summary_script import summarise
from agents.examples.title_script import title_for
from agents.examples.tracing_scripts import (
    check_open_bills,
    draft_dispute,
    explain_negative_bills,
    trace_bill,
)
from agents.llm import summaries, titles
from agents.skills.pins import LOAD_SKILL, READ_SKILL_FILE
from config.core import exact_json

SECONDS_PER_WORD = 0.02

_PAYING = {"list_bills", "pay_bill"}
_TRACING = {"get_bill", "get_rate_card"}

SCRIPTS: dict[str, tuple[Callable[[], Script], set[str]]] = {
    "Which bills are waiting to be paid?": (list_open_bills, {"list_bills"}),
    f"Pay the small bill B-1001 from {HARBOUR}": (partial(pay, HARBOUR, "B-1001"), _PAYING),
    f"Pay the large bill B-1003 from {NORTHSEA}": (partial(pay, NORTHSEA, "B-1003"), _PAYING),
    "Pay part of the bill B-1002": (partial(ask_how_much, "B-1002"), {"get_bill", PAYMENT_FORM}),
    f"Pay all open bills from {SWIFT}": (partial(pay, SWIFT), _PAYING),
    f"Pay the bill B-1008 from {MERIDIAN}": (partial(pay, MERIDIAN, "B-1008"), _PAYING),
    f"Pay {MERIDIAN} today: B-1008 is urgent": (
        partial(pay_urgently, "B-1008"),
        {"get_bill", *_PAYING},
    ),
    f"Record that {MERIDIAN} has refunded its negative bills": (
        partial(record_refund, MERIDIAN),
        {"list_bills", "record_refund"},
    ),
    "Pay the attached month-end list": (pay_month_end_list, {FOR_EACH_ROW, "pay_invoice"}),
    "What have we paid so far?": (list_payments, {"list_payments"}),
    "Who must sign a large payment?": (quote_policy, {SEARCH_KNOWLEDGE}),
    "Why is the bill B-1004 higher than expected?": (partial(trace_bill, "B-1004"), {"trace_bill"}),
    "Check all open bills against their rate cards": (check_open_bills, {"list_bills", *_TRACING}),
    "Draft a letter that disputes the bill B-1004": (
        partial(draft_dispute, "B-1004"),
        {LOAD_SKILL, *_TRACING},
    ),
    f"Why does {MERIDIAN} have negative bills?": (
        partial(explain_negative_bills, MERIDIAN),
        {"list_bills"},
    ),
    "Reconcile the attached parcel bill against the rate card": (reconcile_parcels, {QUERY_TABLES}),
}
"""Each prompt's script, and the ledger's tools that it calls."""


class Message(BaseModel):
    role: str
    content: str | None = None


class Function(BaseModel):
    name: str


class OfferedTool(BaseModel):
    function: Function


class ChatRequest(BaseModel):
    messages: list[Message]
    tools: list[OfferedTool] = []


def next_step(request: ChatRequest) -> Step:
    if request.messages and (request.messages[0].content or "").startswith(summaries.OPENING):
        return Step(summarise(request.messages[-1].content or ""))
    asked, results = "", []
    for message in request.messages:
        if message.role == "user":
            asked, results = message.content or "", list[str]()
        elif message.role == "tool":
            results.append(message.content or "")
    system_prompt = "".join(m.content or "" for m in request.messages if m.role == "system")
    if system_prompt.startswith(titles.OPENING):
        return Step(title_for(asked))
    if system_prompt.startswith(EXTRACTION):
        return extraction(asked)
    if system_prompt.startswith("You study how"):  # It drafts no practices.
        return Step('{"groups": [], "practices": []}')
    asked = asked.rpartition("]\n\n")[2]  # What is said of attached files comes first.
    offered = {tool.function.name for tool in request.tools}
    if REMEMBER in offered and (remembering := memory_script(asked, system_prompt)):
        return _play(remembering, results)
    scripts = {
        prompt: script
        for prompt, (script, tools) in SCRIPTS.items()
        if offered.issuperset(map(_offered_name, tools))
    }
    for prompt, script in scripts.items():
        if _words(prompt) == _words(asked):
            return _play(script(), results)
    so_far = [message.content or "" for message in request.messages if message.role == "tool"]
    if following := page_script(asked, offered, so_far):
        return _play(following, results)
    return Step(after_a_button(results[0]) if results else _introduction(list(scripts)))


def _offered_name(tool: str) -> str:
    if tool in (REMEMBER, FORGET, PAYMENT_FORM):
        return tool
    return (
        tool
        if tool in (QUERY_TABLES, FOR_EACH_ROW, SEARCH_KNOWLEDGE, LOAD_SKILL, READ_SKILL_FILE)
        else f"{LEDGER}__{tool}"
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _play(script: Script, results: list[str]) -> Step:
    try:
        step = next(script)
        while results:
            count = len(step.calls)
            step, results = script.send(results[:count]), results[count:]
    except StopIteration as end:
        return Step(end.value)
    except ReadFailed as failure:
        why = as_plain_text(str(failure))
        return Step(paragraphs("I could not read the ledger, so I stopped.", f"> {why}"))
    return step


def _introduction(prompts: list[str]) -> str:
    return paragraphs(
        "I am a **scripted stand-in**, not a language model, so I cannot answer that.",
        "With this agent's tools I can follow these prompts:"
        if prompts
        else "My scripts need the demo ledger's tools, which this agent does not have.",
        "\n".join(f"- {prompt}" for prompt in prompts),
        "To ask anything you like, start the demo with a provider's key, such as "
        "`OPENAI_API_KEY`, or add a model in the console and choose it for this agent.",
    )


def _event(delta: dict[str, Any], finish_reason: str | None = None) -> str:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {exact_json.dumps({'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"


async def _stream(step: Step) -> AsyncIterator[str]:
    yield _event({"role": "assistant"})
    for word in re.findall(r"[\s|]*[^\s|]+[\s|]*", step.text):
        yield _event({"content": word})
        await asyncio.sleep(SECONDS_PER_WORD)
    for index, (tool, arguments) in enumerate(step.calls):
        function = {"name": _offered_name(tool), "arguments": exact_json.dumps(arguments)}
        call = {"index": index, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
        yield _event({"tool_calls": [{**call, "function": function}]})
    yield _event({}, "tool_calls" if step.calls else "stop")
    yield "data: [DONE]\n\n"


async def _complete(request: Request) -> Response:
    try:
        chat = ChatRequest.model_validate_json(await request.body())
    except ValidationError:
        return JSONResponse({"error": {"message": "The stand-in reads only text messages."}}, 400)
    return StreamingResponse(_stream(next_step(chat)), media_type="text/event-stream")


def stand_in_application() -> Starlette:
    return Starlette(routes=[Route("/v1/chat/completions", _complete, methods=["POST"])])
