"""What the conformance suite starts: it plays the people, and the product does the rest."""

import json
import os
import sys
import time
import uuid

import django
import httpx

django.setup()

from config.accounts.caller import Caller  # noqa: E402
from config.core.identity import live_signer  # noqa: E402
from config.core.installation import read_live_stamp  # noqa: E402
from config.core.outbound import run_apart  # noqa: E402
from config.core.setup import prepare_database  # noqa: E402
from mcp_servers.calls import Endpoint, Outcome, ToolRequest  # noqa: E402
from mcp_servers.client import call_tool  # noqa: E402
from mcp_servers.connections import close_connections  # noqa: E402
from mcp_servers.discovery import ListsOnlyToUsers, discover_tools  # noqa: E402
from mcp_servers.models import McpServer  # noqa: E402
from mcp_servers.oauth.connecting import finish_connecting, start_connecting  # noqa: E402
from tests.support.builders import person  # noqa: E402

PATIENCE = 3
"""How often the person presses Connect. The product never starts a sign-in by itself."""


def add_server(url, scenario, context):
    server = McpServer(name=uuid.uuid4().hex, url=url)
    if scenario.startswith("auth/"):
        is_machine = "client-credentials" in scenario
        server.authentication = "client_credentials" if is_machine else "user_grant"
    if "client_id" in context:
        # An integrator is told the issuer along with the client. The suite gives only the client.
        address = httpx.URL(url).join("/.well-known/oauth-protected-resource/mcp")
        [server.oauth_issuer] = httpx.get(address, trust_env=False).json()["authorization_servers"]
        server.oauth_client_id = context["client_id"]
        server.oauth_client_secret = context["client_secret"]
    server.full_clean()
    server.save()
    return server


def connect(server, caller):
    who = {"actor": caller, "browser": "the only one"}
    page = start_connecting(server, site="http://localhost:8000", then="/", **who)
    finish_connecting(server, httpx.get(page, trust_env=False).headers["Location"], **who)


async def call(request):
    try:
        return await call_tool(request, lambda *_: None)
    finally:
        await close_connections()


def use_every_tool(server, caller):
    """False if the user is asked to connect."""
    try:
        discover_tools(server, actor=caller)
    except ListsOnlyToUsers:
        return False
    for tool in server.tools.all():
        request = ToolRequest(
            endpoint=Endpoint.of(server),
            tool=tool.name,
            arguments=dict.fromkeys(tool.input_schema.get("required", ()), 2),
            only_once=False,
            caller=caller,
            approvers=(),
            identity=live_signer(read_live_stamp()).sign(
                {"sub": caller.username, "aud": server.name}
            ),
            idempotency_key=str(uuid.uuid4()),
            send_by=time.time() + 30,
        )
        reply = run_apart(call(request))
        if reply.must_connect:
            return False
        assert reply.outcome is Outcome.SUCCEEDED, reply
    return True


def main():
    prepare_database()
    caller = Caller.of(person("integrator", "integrators"))
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    server = add_server(sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"], context)
    for _attempt in range(PATIENCE):
        if use_every_tool(server, caller):
            return
        connect(server, caller)
    sys.exit("The server still asks to connect.")


main()
