"""The reference server through the product. `test_mcp_suites.py` runs this file, isolated."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

import pytest

from mcp_servers.models import Tool
from tests.mcp_servers.conftest import agent_for  # noqa: F401
from tests.support.api import Api, events_of
from tests.support.builders import person
from tests.support.environment import eventually, free_port, is_listening
from tests.support.server import Server
from tests.support.starting import shared_database

EVERYTHING = ["node", os.environ["EVERYTHING_SCRIPT"]]
COMMANDS = {"everything": {"command": [*EVERYTHING, "stdio"]}}


@pytest.fixture(scope="module")
def product(django_db_setup, tmp_path_factory):
    assert [name for _index, name in socket.if_nameindex()] == ["lo"], "it must run isolated"
    env = shared_database() | {"COUNTERSIGN_STDIO_COMMANDS": json.dumps(COMMANDS)}
    with Server(tmp_path_factory.mktemp("product") / "serve.log", env=env) as running:
        yield running
    assert "Traceback" not in running.output


@contextmanager
def everything(transport):
    """The fields of its row in the catalogue."""
    if transport == "stdio":
        yield {"command": "everything"}
        return
    kind, path = {"http": ("streamableHttp", "mcp"), "sse": ("sse", "sse")}[transport]
    port = free_port()
    with subprocess.Popen([*EVERYTHING, kind], env=os.environ | {"PORT": str(port)}) as process:
        try:
            eventually(lambda: is_listening(port))
            yield {"url": f"http://127.0.0.1:{port}/{path}"}
        finally:
            process.kill()


@pytest.mark.parametrize("transport", ["http", "sse", "stdio"])
def test_its_tools_work(transactional_db, product, agent_for, settings, transport):  # noqa: F811
    def result(tool, **arguments):
        [call] = requester.ask(f"call {tool} {json.dumps(arguments)}")["calls"]
        assert call["status"] == "succeeded", call
        return call["result"]

    settings.STDIO_COMMANDS = COMMANDS
    with everything(transport) as fields, Api(product, person("requester")) as requester:
        agent_for("everything", transport=transport, writes=["get-sum"], **fields)
        assert Tool.objects.count() >= 13

        assert result("echo", message="héllo") == "Echo: héllo"
        assert "[Not shown: image (image/png)]" in result("get-tiny-image")
        assert result("get-resource-links", count=2).count("[Link: ") == 2
        assert "Resource 1: This is a plaintext" in result("get-resource-reference", resourceId=1)
        weather = json.loads(result("get-structured-content", location="Chicago"))
        assert set(weather) == {"temperature", "conditions", "humidity"}
        assert "That was declined" in result("trigger-elicitation-request")

        slow = requester.agui('call trigger-long-running-operation {"duration": 2, "steps": 4}')
        reports = [e["value"] for e in events_of(slow) if e.get("name") == "tool_progress"]
        assert {report["total"] for report in reports} == {4}

        run = requester.ask('call get-sum {"a": 1.5, "b": 2}')
        requester.approve(run["approvals"][0])
        assert "is 3.5" in requester.finished(run)["calls"][0]["result"]
