"""The demo's ledger over MCP, and how the stand-in words what goes wrong."""

import asyncio
import json
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from agents.examples.books import Books
from agents.examples.hosting import hosted, listen
from agents.examples.ledger import ledger_application
from agents.examples.payables import Payables
from agents.examples.stand_in import ChatRequest, next_step
from config.accounts.caller import Caller
from config.core.identity import Signer, live_signer, public_keys
from config.core.installation import read_live_stamp
from config.core.outbound import close_http_sessions
from mcp_servers.calls import Endpoint, Outcome, ToolRequest
from mcp_servers.client import call_tool
from mcp_servers.connections import close_connections
from sessions.approvals.observations import observation
from sessions.models import ToolCall

BILL = {"bill": "B-1001", "supplier": "Harbour Haulage", "amount": "1284.40"}


@pytest.fixture
def books(tmp_path):
    return Books(tmp_path / "ledger.sqlite3")


@pytest.fixture
def pay(db, books, tmp_path):
    listener = listen(preferred=None, reserved=0)
    endpoint = Endpoint("ledger", f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
    own_signer = live_signer(read_live_stamp())

    async def send(request):
        try:
            return await call_tool(request, lambda *_: None)
        finally:
            await close_connections()
            await close_http_sessions()

    def pay(key, arguments=BILL, *, signer=own_signer, **claims):
        usual = {"sub": "requester", "aud": "ledger", "tool": "pay_bill", "approvers": []}
        identity = signer.sign({**usual, "jti": key, **claims})
        deadline = time.time() + 60
        request = ToolRequest(
            endpoint,
            "pay_bill",
            arguments,
            True,
            Caller(1, "requester"),
            (),
            identity,
            key,
            deadline,
        )
        return asyncio.run(send(request))

    payables = Payables(tmp_path / "ledger.sqlite3")
    with listener, hosted(ledger_application(books, payables, public_keys().copy), listener):
        yield pay


def test_a_repeated_key_pays_once_and_to_the_cent(pay, books):
    first, again = pay("one"), pay("one")

    assert json.loads(first.text)["payment"] == "P-5001"
    assert again == first
    assert "another payment" in pay("one", BILL | {"amount": "0.10"}).text
    assert books.bill("B-1001")["outstanding"] == "0.10"


def test_only_an_identity_signed_for_this_call_pays(pay, books):
    stranger = Signer(public_keys()["keys"][0]["kid"], ec.generate_private_key(ec.SECP256R1()))

    replies = [
        pay("one", signer=stranger),
        pay("one", aud="other"),
        pay("one", exp=1),
        pay("one", jti="two"),
        pay("one", tool="list_bills"),
    ]

    assert {reply.outcome for reply in replies} == {Outcome.REFUSED}
    assert books.payments() == []


def test_the_ledger_refuses_what_is_not_owed(pay, books):
    assert "1284.50 EUR is outstanding" in pay("a", BILL | {"amount": "1284.51"}).text
    assert "is a bill from Harbour Haulage" in pay("b", BILL | {"supplier": "Northsea Lines"}).text
    assert "on hold" in pay("c", BILL | {"bill": "B-1008", "supplier": "Meridian Rail"}).text
    assert pay("d", BILL | {"amount": "-5"}).outcome is Outcome.REFUSED
    assert books.payments() == []


def answer_after(*results):
    messages = [
        {"role": "user", "content": "pay the small bill b-1001 from harbour haulage."},
        *({"role": "tool", "content": result} for result in results),
    ]
    tools = [{"function": {"name": f"ledger__{name}"}} for name in ("list_bills", "pay_bill")]
    step = next_step(ChatRequest(messages=messages, tools=tools))
    assert not step.calls
    return step.text


@pytest.mark.parametrize("state", ["rejected", "denied", "expired", "failed", "unknown"])
def test_the_stand_in_passes_on_why_a_call_did_not_succeed(books, state):
    told = observation(ToolCall(state=state, explanation="For this reason."))

    after_a_write = answer_after(json.dumps(books.bills("Harbour Haulage")), told)

    assert "confirmed no payment" in after_a_write
    assert f"| B-1001 | €1,284.50 | {told} |" in after_a_write
    assert answer_after(told) == f"I could not read the ledger, so I stopped.\n\n> {told}"
