"""A REST API that keeps each request as it came, and answers as a test tells it to."""

from collections import deque
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from tests.support.threaded_server import ThreadedServer

OPENAPI = (Path(__file__).parent / "erp_openapi.yaml").read_bytes()
HANG_UP = "hang up"


@dataclass
class Received:
    method: str
    target: str
    headers: dict
    body: bytes


class RecordingApi(ThreadedServer):
    def __init__(self):
        super().__init__()
        self.url = f"{self.base_url}/api/v2"
        self.requests = []
        self.answers = deque()

    def will_answer(self, status, body="", kind="application/json", **headers):
        self.answers.append(Response(body, status, headers, kind))

    def application(self):
        async def application(scope, receive, send):
            if scope["type"] != "http":
                return
            request = Request(scope, receive)
            target = b"?".join(filter(None, [scope["raw_path"], scope["query_string"]])).decode()
            received = Received(request.method, target, dict(request.headers), await request.body())
            self.requests.append(received)
            answer = self.answers.popleft() if self.answers else Response('{"ok": true}')
            if answer == HANG_UP:
                self.drop_connections()
                await receive()
            else:
                await answer(scope, receive, send)

        return application
