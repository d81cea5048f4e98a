"""Spans at a real OTLP/HTTP endpoint, and JSON logs, from a server of its own."""

import json
import logging
import uuid

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from config.core.database import in_database
from config.core.logs import JsonFormatter
from config.core.outbound import run_apart
from config.core.run_context import RunContext, within
from sessions.models import Run
from sessions.outcomes.summaries import summarise_again
from sessions.tracing.context import accepted_traceparent
from sessions.tracing.otlp import CAPTURE_CONTENT
from tests.support import builders
from tests.support.api import Api, pay
from tests.support.environment import eventually
from tests.support.receivers import WebhookReceiver
from tests.support.server import Server
from tests.support.starting import shared_database

TRACE, CALLER = "ab" * 16, "cd" * 8


@pytest.fixture
def collector():
    with WebhookReceiver() as receiver:
        yield receiver


@pytest.fixture
def exporting(transactional_db, agent, collector, tmp_path):
    """Embedded jobs, and no other server on the database to take its runs or its summaries."""
    env = shared_database() | {
        "REDIS_URL": "",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.base_url,
        "OTEL_EXPORTER_OTLP_TIMEOUT": "2",
        "OTEL_BSP_SCHEDULE_DELAY": "100",
        "COUNTERSIGN_LOG_FORMAT": "json",
        "COUNTERSIGN_LOG_LEVEL": "INFO",
    }
    with (
        Server(tmp_path / "serve.log", env=env) as server,
        Api(server, builders.person("requester")) as client,
    ):
        yield server, client, env
    assert "Traceback" not in server.output, server.output


def received(collector):
    requests = [ExportTraceServiceRequest.FromString(body) for _, body in collector.deliveries]
    return [
        span
        for request in requests
        for resource in request.resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]


def named(collector, name):
    return [span for span in received(collector) if span.name == name]


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


def test_a_run_is_one_trace_across_a_wait_and_a_restart(exporting, collector, ledger):
    server, requester, env = exporting
    body, headers = {"message": pay(70, "Zephyr")}, {"traceparent": f"00-{TRACE}-{CALLER}-01"}
    run = requester.post("/agents/payments/runs", json=body, headers=headers).json()
    eventually(lambda: named(collector, "chat fake"))
    server.restart()
    requester.approve(run["approvals"][0])

    [root] = eventually(lambda: named(collector, "invoke_agent payments"))
    [call] = eventually(lambda: named(collector, "execute_tool ledger.pay"))
    eventually(lambda: len(received(collector)) == 6)

    chats, [wait] = named(collector, "chat fake"), named(collector, "wait approval")
    assert {span.trace_id.hex() for span in received(collector)} == {TRACE}
    assert root.parent_span_id.hex() == CALLER
    assert [span.parent_span_id for span in (*chats, call)] == [root.span_id] * 3
    assert wait.parent_span_id == call.span_id
    assert root.start_time_unix_nano < wait.end_time_unix_nano < root.end_time_unix_nano
    assert attributes(root)["gen_ai.agent.version"] == "1"
    assert attributes(chats[0])["gen_ai.usage.input_tokens"] == 11
    assert attributes(chats[0])["gen_ai.provider.name"] == "openai"
    assert attributes(call)["gen_ai.tool.call.id"] == run["approvals"][0]["id"]
    assert f"00-{TRACE}-{call.span_id.hex()}-01" in str(ledger.calls[-1])
    assert not any(b"Zephyr" in body for _, body in collector.deliveries)

    lines = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    logged = {(line["run"], line["user"], line["version"]) for line in lines if "run" in line}
    assert logged == {(run["id"], "requester", 1)}

    env[CAPTURE_CONTENT] = "true"
    server.restart()
    summarise_again(run["id"])
    unsampled = {"traceparent": f"00-{TRACE}-{CALLER}-00"}
    requester.post("/agents/payments/runs", json={"message": "Hi"}, headers=unsampled)
    second = requester.ask("Hello, Zephyr")

    eventually(lambda: len(named(collector, "chat fake")) > 2)
    root, _chat = received(collector)[6:]
    assert root.trace_id == uuid.UUID(second["id"]).bytes
    assert "Hello, Zephyr" in attributes(root)["gen_ai.input.messages"]


def test_runs_go_on_while_the_collector_is_down(exporting, collector):
    server, requester, _env = exporting
    collector.stop()
    requester.ask("Hello")
    eventually(Run.objects.exclude(spans_sent_at=None).exists)

    run = requester.ask('call balance {"account": "1001"}')

    assert run["status"] == "completed"
    lines = [json.loads(line) for line in server.output.splitlines() if line.startswith("{")]
    assert lines
    assert all({"time", "level", "logger", "message"} <= line.keys() for line in lines)


def test_a_database_thread_logs_the_run_that_it_works_for():
    record = logging.makeLogRecord({"msg": "Two\nlines at /accounts/link/secret"})

    async def line():
        return json.loads(await in_database(JsonFormatter().format, record))

    during = run_apart(within(RunContext("r1", "requester", "payments", 3), line()))
    after = run_apart(within(None, line()))

    who = {"run": "r1", "user": "requester", "agent": "payments", "version": 3}
    assert during == after | who
    assert after.keys() == {"time", "level", "logger", "message"}
    assert after["message"] == "Two\nlines at /accounts/link/…"


def test_a_malformed_traceparent_is_ignored(settings):
    good = f"00-{TRACE}-{CALLER}-01"
    assert accepted_traceparent(good) == ""
    settings.OTLP_ENDPOINT = "http://127.0.0.1:9"
    assert accepted_traceparent(good) == good
    for bad in (good.upper(), f"{good}\n", f"{good}-x", f"ff{good[2:]}", good.replace("ab", "00")):
        assert accepted_traceparent(bad) == ""
