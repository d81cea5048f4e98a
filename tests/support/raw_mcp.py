"""An MCP server of the older protocol that answers exactly what a test gives it."""

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.support.threaded_server import ThreadedServer


def listed(name, **schema):
    return {
        "name": name,
        "inputSchema": {"type": "object", **schema},
        "annotations": {"readOnlyHint": True},
    }


class RawMcp(ThreadedServer):
    def __init__(self, *tools):
        super().__init__()
        self.url = f"{self.base_url}/mcp"
        self.pages = {None: {"tools": list(tools)}}
        self.result = '{"content": []}'
        """JSON text, so that its digits go out as they are."""
        self.calls = []
        """Each is (headers, params)."""

    def application(self):
        return Starlette(routes=[Route("/mcp", self._answer, methods=["POST"])])

    async def _answer(self, request):
        message = await request.json()
        method, params = message.get("method"), message.get("params") or {}
        if "id" not in message:
            return Response(status_code=202)
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        if method == "tools/call":
            self.calls.append((request.headers, params))
            body = f'{{"jsonrpc": "2.0", "id": {message["id"]}, "result": {self.result}}}'
            response = Response(body, media_type="application/json")
            response.set_cookie("user", "the last caller")
            return response
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "raw", "version": "1"}}
        results = {
            "initialize": {"protocolVersion": "2025-06-18", **server},
            "tools/list": self.pages[params.get("cursor")],
            "ping": {},
        }
        if method not in results:
            return JSONResponse({**reply, "error": {"code": -32601, "message": "No such method"}})
        return JSONResponse({**reply, "result": results[method]})
