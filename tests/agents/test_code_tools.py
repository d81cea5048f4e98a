"""Python functions as tools: their schemas, and what each way of ending means."""

import asyncio
import datetime
import sys
import threading
import time
from decimal import Decimal
from typing import Annotated

import pydantic
import pytest
from asgiref.sync import sync_to_async
from django.db import connections

from agents.code import Caller, ToolError
from config.accounts.caller import Caller as Person
from config.accounts.models import User
from config.core import exact_json
from config.core.errors import Problems
from mcp_servers.calls import Endpoint, Outcome, ToolReply, ToolRequest
from mcp_servers.python.calling import call_tool
from mcp_servers.python.signatures import describe_function


def call(function, arguments="{}", *, is_write=True, **fields):
    function.__doc__ = "Does something."
    request = {
        "endpoint": Endpoint("books", "", transport="python"),
        "tool": "act",
        "arguments": exact_json.loads(arguments),
        "only_once": is_write,
        "caller": Person(1, "requester", frozenset({"payables"})),
        "approvers": ("approver",),
        "identity": "",
        "idempotency_key": "key",
        "send_by": time.time() + 60,
    }
    tools = {"books.act": describe_function(function, "act", is_write=is_write)}
    return asyncio.run(call_tool(ToolRequest(**request | fields), tools))


class Line(pydantic.BaseModel):
    amount: Decimal
    due: datetime.date | None = None


def test_the_schema_comes_from_the_hints_and_hides_the_caller():
    def pay(
        who: Caller,
        amount: Annotated[Decimal, pydantic.Field(gt=0, description="In euros")],
        json: bool = False,
    ):
        """Pay a supplier."""

    definition = describe_function(pay, "pay", is_write=True).definition

    assert definition.description == "Pay a supplier."
    assert definition.input_schema == {
        "type": "object",
        "additionalProperties": False,
        "required": ["amount"],
        "properties": {
            "amount": {"type": "number", "exclusiveMinimum": 0, "description": "In euros"},
            "json": {"type": "boolean", "default": False},
        },
    }


def test_all_faults_of_a_function_are_named():
    def pay(payee, caller: Caller | None = None, *more: int):
        yield

    def send(lock: threading.Event):
        """Has no JSON form."""

    with pytest.raises(Problems, match=r"(?s)docstring.*yield.*“payee”.*plain type Caller.*“more”"):
        describe_function(pay, "pay", is_write=True)
    with pytest.raises(Problems, match="no JSON form"):
        describe_function(send, "send", is_write=True)


def test_every_digit_goes_in_and_comes_out_and_the_function_knows_its_caller():
    callers = []

    async def act(caller: Caller, lines: list[Line]):
        callers.append(caller)
        return lines

    lines = '[{"amount":0.10000000000000000000000000000000010,"due":"2026-03-01"}]'
    assert call(act, f'{{"lines": {lines}}}') == ToolReply(Outcome.SUCCEEDED, lines)
    assert callers == [Caller("requester", frozenset({"payables"}), ("approver",), "key")]


@pytest.mark.parametrize(
    ("arguments", "fields", "outcome"),
    [
        ('{"line": {"amount": "much"}}', {}, Outcome.REFUSED),
        ('{"line": {"amount": 1, "currency": "EUR"}}', {}, Outcome.REFUSED),
        ('{"line": {"amount": 1}, "caller": {"username": "other"}}', {}, Outcome.REFUSED),
        ('{"line": {"amount": 1}}', {"send_by": 0}, Outcome.NOT_SENT),
        ('{"line": {"amount": 1}}', {"tool": "not_installed"}, Outcome.NOT_SENT),
        ('{"line": {"amount": 1}}', {"only_once": False}, Outcome.NOT_SENT),
    ],
)
def test_calls_that_never_run(arguments, fields, outcome):
    ran = []

    def act(caller: Caller, line: Line):
        ran.append(line)

    assert (call(act, arguments, **fields).outcome, ran) == (outcome, [])


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("error", "is_write", "outcome"),
    [
        (ToolError("No funds."), True, Outcome.REFUSED),
        (KeyError("s3cret"), True, Outcome.NO_ANSWER),
        (SystemExit("s3cret"), True, Outcome.NO_ANSWER),
        (asyncio.CancelledError("s3cret"), True, Outcome.NO_ANSWER),
        (KeyError("s3cret"), False, Outcome.REFUSED),
    ],
)
def test_only_a_tool_error_says_that_nothing_happened(is_async, error, is_write, outcome, caplog):
    tries = []

    def plain():
        tries.append(1)
        raise error

    async def coroutine():
        plain()

    reply = call(coroutine if is_async else plain, is_write=is_write)

    assert (reply.outcome, tries) == (outcome, [1])
    if isinstance(error, ToolError):
        assert reply.text == "No funds."
    else:
        assert "s3cret" in caplog.text
        assert "s3cret" not in reply.text


def test_a_write_whose_result_cannot_be_shown_has_still_happened():
    assert call(lambda: sys).outcome is Outcome.SUCCEEDED
    assert call(lambda: sys, is_write=False).outcome is Outcome.REFUSED


def test_a_coroutine_behind_a_plain_wrapper_is_run():
    assert call(lambda: asyncio.sleep(0, "done")) == ToolReply(Outcome.SUCCEEDED, "done")


def test_the_orm_works_and_no_connection_is_left_open(transactional_db):
    used = []

    def plain():
        used.append(connections["default"])
        assert not threading.current_thread().name.startswith(("database", "MainThread"))
        return User.objects.count()

    async def coroutine():
        return await sync_to_async(plain)()

    User.objects.create_user("requester")

    assert [call(plain).text, call(coroutine).text] == ["1", "1"]
    assert [each.connection for each in used] == [None, None]
