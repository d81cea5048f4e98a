"""Redirects, errors that come after a tool has acted, and answers that quote a secret."""

import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from config.core.errors import Unavailable
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from sessions.models import ToolCall
from tests.support.builders import TRUSTED, add_rule, publish
from tests.support.raw_mcp import RawMcp, listed

SECRET = "stored-secret-123456"


class Scripted(RawMcp):
    """Answers calls with `script`, and redirects /old to its real address."""

    def application(self):
        moved = Route("/old", RedirectResponse("/mcp", 307), methods=["POST"])
        return Starlette(routes=[moved, Route("/mcp", self._answer, methods=["POST"])])

    async def _answer(self, request):
        message = await request.json()
        if message.get("method") != "tools/call":
            return await super()._answer(request)
        self.calls.append(message)
        return self.script(message, request)


def error(call, code, text):
    return {"jsonrpc": "2.0", "id": call["id"], "error": {"code": code, "message": text}}


def result(call, text, **more):
    content = [{"type": "text", "text": text}]
    return {"jsonrpc": "2.0", "id": call["id"], "result": {"content": content, **more}}


def after_progress(call, last):
    params = {"progressToken": call["params"]["_meta"]["progressToken"], "progress": 1}
    progress = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
    events = "".join(f"event: message\ndata: {json.dumps(each)}\n\n" for each in (progress, last))
    return Response(events, media_type="text/event-stream")


@pytest.fixture
def scripted():
    with Scripted(listed("pay"), listed("report")) as running:
        yield running


@pytest.fixture
def call(agent_for, scripted, requester):
    def call_with(tool, script, path="/mcp"):
        agent = agent_for(url=scripted.base_url + path, writes=["pay"], token=SECRET)
        add_rule(agent, "none")
        publish(agent)
        scripted.script = script
        requester.post("/agents/payments/runs", json={"message": f"call {tool}"})
        return ToolCall.objects.get()

    return call_with


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (lambda *_: RedirectResponse("/mcp", 307), "HTTP 307"),
        (lambda *_: RedirectResponse("/old", 308), "HTTP 308"),
        (lambda m, _: after_progress(m, error(m, -32602, "No receipt")), "No receipt"),
        (lambda m, _: JSONResponse(error(m, -32602, "Output validation error")), "Output"),
        (lambda m, _: JSONResponse(error(m, -32603, "No receipt"), 400), "No receipt"),
    ],
)
def test_a_write_that_may_have_run_leaves_once_and_is_unknown(call, scripted, script, said):
    row = call("pay", script)

    assert (row.state, len(scripted.calls)) == (ToolCall.State.UNKNOWN, 1)
    assert said in row.explanation


@pytest.mark.parametrize(
    "script",
    [lambda *_: Response(status_code=400), lambda m, _: JSONResponse(error(m, -32602, "No payee"))],
)
def test_a_write_that_was_turned_away_has_failed(call, script):
    assert call("pay", script).state == ToolCall.State.FAILED


def test_a_write_goes_straight_to_where_the_handshake_was_redirected(call, scripted):
    row = call("pay", lambda m, _: JSONResponse(result(m, "Paid")), path="/old")

    assert (row.result, len(scripted.calls)) == ("Paid", 1)


@pytest.mark.parametrize(
    ("tool", "answer"),
    [
        ("report", result),
        ("report", lambda m, text: result(m, text, isError=True)),
        ("pay", lambda m, text: error(m, -32603, text)),
    ],
)
def test_a_quoted_secret_is_hidden(call, model, tool, answer):
    row = call(tool, lambda m, request: JSONResponse(answer(m, request.headers["authorization"])))

    assert "Bearer …" in f"{row.result} {row.explanation}"
    assert not any(SECRET.encode() in body for body in model.bodies)


@pytest.mark.parametrize(("wait", "sent"), [("1", 2), ("600", 1)])
def test_a_read_is_repeated_only_if_it_can_wait_as_asked(call, scripted, wait, sent):
    call("report", lambda *_: Response(status_code=429, headers={"Retry-After": wait}))

    assert len(scripted.calls) == sent


def test_an_answer_that_cannot_be_parsed_is_explained_in_plain_words(call):
    def half_a_character(message, _request):
        return Response(json.dumps(result(message, "cut \ud83d")), media_type="application/json")

    row = call("pay", half_a_character)

    assert row.state == ToolCall.State.UNKNOWN
    assert "no valid MCP answer" in row.explanation


def test_a_tool_without_a_schema_is_named(db, scripted):
    scripted.pages[None]["tools"].append({"name": "refund"})

    with pytest.raises(Unavailable, match="its tool 'refund' has no inputSchema"):
        discover_tools(McpServer.objects.create(name="raw", url=scripted.url), actor=TRUSTED)


def test_a_part_of_an_unknown_kind_does_not_cost_the_others(call):
    parts = [{"type": "video"}, {"type": "text", "text": "Paid"}]

    row = call("pay", lambda m, _: JSONResponse(result(m, "", content=parts)))

    assert row.result == "[Not shown: a part of an unknown kind]\nPaid"


def test_a_result_without_a_list_of_parts_leaves_a_write_unknown(call):
    row = call("pay", lambda m, _: JSONResponse({**result(m, ""), "result": {"paid": True}}))

    assert row.state == ToolCall.State.UNKNOWN
