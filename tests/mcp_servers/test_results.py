"""Lists, schemas and results as servers really give them."""

import base64
import json
import re

import pytest
from mcp.server.mcpserver import Context
from pydantic import BaseModel

from agents.provider_schemas import provider_schema
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from sessions.models import ToolCall
from tests.support.api import events_of
from tests.support.builders import TRUSTED, add_rule, publish
from tests.support.raw_mcp import RawMcp, listed


@pytest.fixture
def raw():
    with RawMcp(listed("report")) as running:
        yield running


def tools_found(raw):
    return discover_tools(McpServer.objects.create(name="raw", url=raw.url), actor=TRUSTED).added


def test_every_page_of_a_list_is_read(db, raw):
    raw.pages = {
        None: {"tools": [listed("a"), listed("b")], "nextCursor": "p2"},
        "p2": {"tools": [], "nextCursor": "p3"},
        "p3": {"tools": [listed("c")]},
    }

    assert tools_found(raw) == ["a", "b", "c"]


def test_a_cursor_that_repeats_ends_with_a_warning(db, raw, caplog):
    raw.pages = dict.fromkeys([None, "p2"], {"tools": [listed("a")], "nextCursor": "p2"})  # noqa: RUF024

    assert tools_found(raw) == ["a"]
    assert "repeats a page" in caplog.text


def test_a_mapped_name_reaches_the_server_as_its_own_and_no_cookie_comes_back(
    agent_for, raw, requester, model
):
    name = "export_intercompany_reconciliation_report.by_entity_q1"
    raw.pages[None]["tools"] = [listed(name)]
    agent_for("group-treasury-reporting", url=raw.url)
    requester.ask("Hi")
    [offered] = (tool["function"]["name"] for tool in model.requests[0]["tools"])

    for _ in range(2):
        requester.ask(f"call {offered}")

    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", offered)
    assert [(params["name"], headers.get("cookie")) for headers, params in raw.calls] == [
        (name, None)
    ] * 2


def test_no_part_of_a_result_vanishes(agent_for, raw, requester, model):
    agent_for(url=raw.url)
    image = base64.b64encode(b"x" * 100_000).decode()
    csv = {"uri": "file:///a.csv", "mimeType": "text/csv", "blob": "aWQsYW10CjcsOS41MAo="}
    content = [
        {"type": "text", "text": "Two files."},
        {"type": "image", "mimeType": "image/png", "data": image},
        {"type": "resource_link", "name": "Statement", "uri": "https://bank.example/s/1"},
        {"type": "resource", "resource": csv},
        {
            "type": "resource",
            "resource": {**csv, "uri": "file:///b.pdf", "mimeType": "application/pdf"},
        },
    ]
    raw.result = (
        f'{{"content": {json.dumps(content)}, "structuredContent": {{"sum": 1234567890123456.78}}}}'
    )

    requester.ask("call report")

    assert model.last_results[0].splitlines() == [
        "Two files.",
        "[Not shown: image (image/png)]",
        "[Link: Statement <https://bank.example/s/1>]",
        *("[file:///a.csv]", "id,amt", "7,9.50", ""),
        "[Not shown: file:///b.pdf (application/pdf)]",
        '{"sum":1234567890123456.78}',
    ]


def test_a_structure_that_the_text_repeats_is_given_once(agent_for, raw, requester, model):
    agent_for(url=raw.url)
    text = {"type": "text", "text": '{"sum": 9.50}'}
    raw.result = json.dumps({"content": [text], "structuredContent": {"sum": 9.5}})

    requester.ask("call report")

    assert model.last_results == ['{"sum": 9.50}']


def test_a_long_result_is_stored_whole_and_read_page_by_page(agent_for, raw, api, requester, model):
    agent_for(url=raw.url)
    whole = "".join(f"row {number}\n" for number in range(10_000))
    raw.result = json.dumps({"content": [{"type": "text", "text": whole}]})
    requester.ask("call report", session="s1")
    assert ToolCall.objects.get().result == whole
    assert [len(request["tools"]) for request in model.requests] == [1, 2]

    read = ""
    while more := re.search(r"\n\[This is only .* with (\{.*\})\.\]$", model.last_results[-1]):
        read, arguments = read + model.last_results[-1][: more.start()], more[1]
        requester.ask(f"call read_result {arguments}", session="s1")

    assert (read + model.last_results[-1], len(raw.calls)) == (whole, 1)
    (stranger := api("stranger")).ask("call report", session="s1")
    assert "no such result" in stranger.ask(f"call read_result {arguments}", session="s1")["output"]


def test_progress_reaches_the_stream_unless_the_result_is_for_a_reviewer(
    agent_for, ledger, requester
):
    async def reconcile(ctx: Context) -> str:
        await ctx.report_progress(1, 4, "March")
        return "Reconciled"

    ledger.stop()
    ledger.more_tools = [reconcile]
    ledger.start()
    agent = agent_for(url=ledger.url)

    [report] = (e for e in events_of(requester.agui("call reconcile")) if e["type"] == "CUSTOM")
    assert report["name"] == "tool_progress"
    assert [report["value"][key] for key in ("progress", "total", "message")] == [1, 4, "March"]

    add_rule(agent, "after", key="ledger.reconcile")
    publish(agent)
    assert "March" not in requester.agui("call reconcile").text


class Answer(BaseModel):
    confirmed: bool


def test_a_servers_question_is_declined_with_a_clear_message(agent_for, ledger, requester, model):
    async def close_period(ctx: Context) -> str:
        return (await ctx.elicit("Really close March?", Answer)).action

    ledger.stop()
    ledger.more_tools, ledger.keeps_sessions = [close_period], True
    ledger.start()
    agent_for(url=ledger.url)

    assert requester.ask("call close_period")["status"] == "completed"

    assert model.last_results[0].startswith("decline\n[The server asked for input from the user:")
    assert "“Really close March?”. That was declined" in model.last_results[0]


def test_references_are_written_out_and_recursion_ends():
    line = {
        "type": "object",
        "properties": {"amount": {"type": "string"}, "split": {"$ref": "#/$defs/Line"}},
        "required": ["amount"],
    }
    lines = {"type": "array", "items": {"$ref": "#/$defs/Line"}}

    plain = provider_schema(
        {"type": "object", "properties": {"lines": lines}, "$defs": {"Line": line}}
    )

    assert plain["properties"]["lines"]["items"]["required"] == ["amount"]
    assert "$" not in json.dumps(plain)


def test_shapes_that_providers_refuse_are_mapped():
    by_id, by_name = ({"properties": {key: {"type": "string"}}, "required": [key]} for key in "ab")
    odd = {"$ref": True, "tags": {"type": "array"}, "x": {"$ref": "#/nowhere"}}

    assert provider_schema({"type": "object"}) == {"type": "object", "properties": {}}
    assert provider_schema({"allOf": [by_id], "oneOf": [by_name], "$schema": "x"}) == {
        "type": "object",
        "properties": {"a": {"type": "string"}, "b": {"type": "string"}},
        "required": ["a"],
    }
    assert provider_schema({"properties": odd})["properties"] == {
        "$ref": {},
        "tags": {"type": "array", "items": {}},
        "x": {},
    }


def test_references_that_multiply_are_left_as_they_are():
    levels = {
        f"L{n}": {"properties": dict.fromkeys("ab", {"$ref": f"#/$defs/L{n + 1}"})}  # noqa: RUF024
        for n in range(60)
    }
    schema = {"type": "object", "properties": {"top": {"$ref": "#/$defs/L0"}}, "$defs": levels}

    assert provider_schema(schema) == schema
