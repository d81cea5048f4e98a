"""A mail server and a webhook receiver on loopback."""

import email
import email.policy
import json
from contextlib import contextmanager

from aiosmtpd.controller import Controller
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.support.starting import MAIL_PORT
from tests.support.threaded_server import ThreadedServer


@contextmanager
def mail_server():
    """Yields the list that the messages arrive in."""
    messages = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(Handler(), hostname="127.0.0.1", port=MAIL_PORT, server_hostname="test")
    controller.start()
    try:
        yield messages
    finally:
        controller.stop()


class WebhookReceiver(ThreadedServer):
    def __init__(self):
        super().__init__()
        self.url = f"{self.base_url}/hook"
        self.deliveries = []
        """Each is (headers, body)."""
        self.answers = []
        """Responses to give before the usual 204."""

    def events(self, name=None):
        bodies = [json.loads(body) for _headers, body in self.deliveries]
        return [body for body in bodies if name in (None, body["event"])]

    def application(self):
        async def receive(request):
            self.deliveries.append((request.headers, await request.body()))
            return self.answers.pop(0) if self.answers else Response(status_code=204)

        return Starlette(routes=[Route("/{path:path}", receive, methods=["POST"])])
