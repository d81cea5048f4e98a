"""A real MCP server that books payments, and misbehaves when a test asks it to."""

import asyncio
import json
import threading
from dataclasses import dataclass

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel
from starlette.responses import Response

from tests.support.threaded_server import ThreadedServer

READ_ONLY = ToolAnnotations(read_only_hint=True)


class Line(BaseModel):
    bill: str
    amount: float


@dataclass
class Payment:
    payee: str
    amount: float
    headers: dict


class Ledger(ThreadedServer):
    """Tools: balance, list_accounts and whoami read; pay and pay_bills write."""

    def __init__(self, transport="mcp"):
        super().__init__()
        self.url = f"{self.base_url}/{transport}"
        self.payments = []
        self.calls = []
        """The body of each tools/call request, as it came."""
        self.answering = threading.Event()
        """Clear it, and tools do their work and then wait before they answer."""
        self.answering.set()
        self.seconds_to_answer = 0
        self.drops_next_reply = False
        self.next_status = None
        """Answer the next call with this HTTP status, and run no tool."""
        self.keeps_sessions = False
        """Speak only the older protocol, which has sessions."""
        self.more_tools = []
        """Functions to offer too, from the next start."""

    @property
    def paid(self):
        return [(payment.payee, payment.amount) for payment in self.payments]

    def application(self):
        server = self._mcp_server()
        inner = server.sse_app() if self.url.endswith("/sse") else server.streamable_http_app()

        async def application(scope, receive, send):
            if scope["type"] != "http" or scope["method"] != "POST":
                return await inner(scope, receive, send)
            body, more = b"", True
            while more:
                message = await receive()
                body, more = body + message.get("body", b""), message.get("more_body")
            unread = [{"type": "http.request", "body": body}]

            async def receive_again():
                return unread.pop() if unread else await receive()

            return await (self._instead(body) or inner)(scope, receive_again, send)

        return application

    def _instead(self, body):
        method = json.loads(body).get("method")
        if method == "server/discover" and self.keeps_sessions:
            return Response(status_code=400)
        if method == "tools/call":
            self.calls.append(body.decode())
            status, self.next_status = self.next_status, None
            return Response(status_code=status) if status else None
        return None

    async def _before_answering(self):
        await asyncio.sleep(self.seconds_to_answer)
        if self.drops_next_reply:
            self.drops_next_reply = False
            self.drop_connections()
            await asyncio.sleep(0.05)
        while not self.answering.is_set():  # noqa: ASYNC110  (it is set from another thread)
            await asyncio.sleep(0.01)

    def _mcp_server(self):
        server = MCPServer("ledger", log_level="CRITICAL")

        @server.tool(annotations=READ_ONLY, structured_output=False)
        async def balance(account: str) -> str:
            """The balance of an account."""
            await self._before_answering()
            return f"account {account} holds 1200.50"

        @server.tool(annotations=READ_ONLY, structured_output=False)
        async def list_accounts() -> str:
            """Every account."""
            return "1001, 2002"

        @server.tool(annotations=READ_ONLY, structured_output=False)
        async def whoami(ctx: Context) -> str:
            """The HTTP headers of this call."""
            return json.dumps(dict(ctx.headers or {}))

        @server.tool(structured_output=False)
        async def pay(
            payee: str, amount: float, ctx: Context, account: int = 0, memo: str = ""
        ) -> str:
            """Pay an amount to a payee."""
            if memo == "closed period":
                raise ToolError("Period 2026-03 is closed")
            self.payments.append(Payment(payee, amount, dict(ctx.headers or {})))
            receipt = len(self.payments)
            await self._before_answering()
            return f"paid {amount:g} to {payee}, receipt {receipt}"

        @server.tool(structured_output=False)
        async def pay_bills(payee: str, lines: list[Line], ctx: Context) -> str:
            """Pay several bills of one payee."""
            return await pay(payee, sum(line.amount for line in lines), ctx)

        for function in self.more_tools:
            server.tool()(function)
        return server
