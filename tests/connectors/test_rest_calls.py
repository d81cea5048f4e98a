"""What leaves for a REST API, and what its answers are taken to mean."""

import time
from dataclasses import replace

import pytest

from config.core.exact_json import Number
from config.core.outbound import run_apart
from mcp_servers import connectors
from mcp_servers.calls import Endpoint, Outcome, ServerUnreachable, ToolRequest
from mcp_servers.connectors.rest.openapi import read_openapi
from mcp_servers.transport import MAX_RESPONSE_BYTES
from tests.support.builders import TRUSTED
from tests.support.recording_api import HANG_UP, OPENAPI, RecordingApi

PAYMENT = {"payee": "Acme", "amount": 5}
WRITES = [("pay", PAYMENT), ("putInvoice", {"number": "7"}), ("deleteInvoice", {"number": "7"})]


@pytest.fixture(scope="module")
def running():
    with RecordingApi() as api:
        yield api


@pytest.fixture
def erp(running):
    running.requests.clear()
    running.answers.clear()
    return running


def endpoint_of(erp, **fields):
    return Endpoint("erp", erp.url, token="planted-secret", transport="rest", **fields)


def call(erp, tool, arguments, **changes):
    [definition] = [each for each in read_openapi(OPENAPI).definitions if each.name == tool]
    request = ToolRequest(
        endpoint=endpoint_of(erp),
        tool=tool,
        arguments=arguments,
        only_once=not definition.read_only_hint,
        caller=TRUSTED,
        approvers=(),
        identity="signed",
        idempotency_key="call-1",
        send_by=time.time() + 60,
        operation=definition.input_schema["x-operation"],
    )
    return run_apart(connectors.call_tool(replace(request, **changes)))


def test_the_trace_goes_along_if_there_is_one(erp):
    call(erp, "pay", PAYMENT)
    call(erp, "pay", PAYMENT, traceparent="00-trace-span-01")

    assert [sent.headers.get("traceparent") for sent in erp.requests] == [None, "00-trace-span-01"]


def test_every_digit_goes_out_and_comes_back(erp):
    erp.will_answer(201, '{"paid": 12345678901234567.10}')

    reply = call(erp, "pay", {"payee": "Å", "amount": Number("12345678901234567.10")})

    [sent] = erp.requests
    assert (sent.method, sent.target) == ("POST", "/api/v2/payments")
    assert sent.body.decode() == '{"amount":12345678901234567.10,"payee":"Å"}'
    assert sent.headers["authorization"] == "Bearer planted-secret"
    assert (sent.headers["x-caller-identity"], sent.headers["idempotency-key"]) == (
        "signed",
        "call-1",
    )
    assert (reply.outcome, reply.text) == (Outcome.SUCCEEDED, '{"paid": 12345678901234567.10}')


@pytest.mark.parametrize(
    ("tool", "arguments", "target"),
    [
        ("getInvoice", {"number": "a b?c#d%2e;@ü"}, "/a%20b%3Fc%23d%252e%3B%40%C3%BC"),
        ("getInvoice", {"number": "{number}"}, "/%7Bnumber%7D"),
        ("listInvoices", {"filter": "a&status=x+y"}, "?%24filter=a%26status%3Dx%2By"),
        ("listInvoices", {"status": ["a", "b"], "ids": ["1", "2"]}, "?status=a&status=b&ids=1%2C2"),
        ("listInvoices", {"filter": None}, ""),
    ],
)
def test_an_argument_stays_in_its_place(erp, tool, arguments, target):
    call(erp, tool, arguments)
    assert [sent.target for sent in erp.requests] == [f"/api/v2/invoices{target}"]


def test_a_form_and_a_field_named_like_a_path_parameter(erp):
    call(erp, "refund", {"amount": Number("0.10"), "note": "a&amount=9", "tags": {"k": [True]}})
    call(erp, "putInvoice", {"number": "7", "body_number": "8"})

    form, put = erp.requests
    assert form.body == b"amount=0.10&note=a%26amount%3D9&tags%5Bk%5D%5B0%5D=true"
    assert form.headers["content-type"] == "application/x-www-form-urlencoded"
    assert (put.target, put.body) == ("/api/v2/invoices/7", b'{"number":"8"}')


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *(
            ("getInvoice", {"number": number})
            for number in ("", " ", ".", "..", "..;", "7/pay", "..\\x", "a\n", None, {"a": 1})
        ),
        ("listInvoices", {"Tenant": "a\r\nAuthorization: x"}),
        ("listInvoices", {"Authorization": "Bearer other"}),
        ("listInvoices", {"ids": ["1,2"]}),
        ("listInvoices", {"filter": "x" * 9000}),
        ("refund", {"tags": {"x]&amount[": 1}}),
    ],
)
def test_an_argument_that_would_change_the_request_is_refused(erp, tool, arguments):
    reply = call(erp, tool, arguments)
    assert (reply.outcome, erp.requests) == (Outcome.REFUSED, [])
    assert "not sent" in reply.text


def test_a_slash_is_encoded_where_it_is_allowed(erp):
    number = {"name": "n", "place": "path", "argument": "n", "style": "slashes"}
    operation = {"method": "GET", "path": "/invoices/{n}", "parameters": [number]}
    for value in ("2026/7", "7/../8", "/7"):
        call(erp, "getInvoice", {"n": value}, operation=operation)
    assert [sent.target for sent in erp.requests] == ["/api/v2/invoices/2026%2F7"]


def test_no_argument_sets_the_header_of_the_secret(erp):
    endpoint = endpoint_of(erp, token_header="tenant")
    assert call(erp, "listInvoices", {"Tenant": "x"}, endpoint=endpoint).outcome is Outcome.REFUSED
    assert erp.requests == []


@pytest.mark.parametrize(("tool", "arguments"), WRITES)
def test_a_write_whose_connection_is_lost_is_not_sent_again(erp, tool, arguments):
    erp.answers.append(HANG_UP)
    assert (call(erp, tool, arguments).outcome, len(erp.requests)) == (Outcome.NO_ANSWER, 1)


def test_a_get_that_is_a_write_leaves_once_and_a_read_twice(erp):
    erp.answers.extend([HANG_UP] * 4)
    call(erp, "listInvoices", {}, only_once=True)
    assert len(erp.requests) == 1
    call(erp, "listInvoices", {})
    assert len(erp.requests) == 3


@pytest.mark.parametrize(
    ("statuses", "outcome"),
    [
        ((200, 201, 202), Outcome.SUCCEEDED),
        ((400, 403, 404, 409, 422), Outcome.REFUSED),
        ((401, 429), Outcome.NOT_SENT),
        ((301, 303, 307, 408, 500, 502, 503, 504), Outcome.NO_ANSWER),
    ],
)
def test_a_write_has_failed_only_if_the_api_says_so(erp, statuses, outcome):
    for status in statuses:
        erp.will_answer(status, '{"saw": "planted-secret"}', location=f"{erp.url}/other")
        reply = call(erp, "pay", PAYMENT)
        assert (reply.outcome, reply.server_is_down) == (outcome, status >= 500), status
        assert "planted" not in reply.text
    assert len(erp.requests) == len(statuses)


@pytest.mark.parametrize(
    ("answer", "outcome", "told"),
    [
        ((204,), Outcome.SUCCEEDED, "HTTP 204, with no content"),
        ((200, b"%PDF\xff\0", "application/pdf"), Outcome.SUCCEEDED, "[Not shown: 6 bytes"),
        ((200, b"M\xfcller", "text/csv; charset=latin-1"), Outcome.SUCCEEDED, "Müller"),
        ((200, "<html>Sign in", "text/html"), Outcome.NO_ANSWER, "a web page"),
        ((200, b" " * (MAX_RESPONSE_BYTES + 1)), Outcome.NO_ANSWER, "larger than 16 MB"),
    ],
    ids=["empty", "binary", "latin-1", "page", "huge"],
)
def test_answers_that_are_not_json(erp, answer, outcome, told):
    erp.will_answer(*answer)
    reply = call(erp, "pay", PAYMENT)
    assert reply.outcome is outcome
    assert told in reply.text


def test_nothing_leaves_late_or_for_an_api_that_is_down(erp):
    assert call(erp, "pay", PAYMENT, send_by=time.time() - 1).outcome is Outcome.NOT_SENT
    assert erp.requests == []
    with RecordingApi() as stopped:
        pass
    reply = call(stopped, "pay", PAYMENT)
    assert (reply.outcome, reply.server_is_down) == (Outcome.NOT_SENT, True)


def test_a_health_check_is_an_options_request_without_credentials(erp):
    erp.will_answer(404)
    erp.will_answer(503)
    run_apart(connectors.check(endpoint_of(erp)))
    with pytest.raises(ServerUnreachable, match="503"):
        run_apart(connectors.check(endpoint_of(erp)))
    assert {(sent.method, sent.headers.get("authorization")) for sent in erp.requests} == {
        ("OPTIONS", None)
    }
