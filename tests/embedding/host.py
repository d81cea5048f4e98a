"""A company's own system, built from the example in the manual."""

import re

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from agents.models import Embedding, EmbeddingHost
from tests.docs.manual import example
from tests.support.threaded_server import ThreadedServer

KEY = ec.generate_private_key(ec.SECP256R1())


def public_pem(key):
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(serialization.Encoding.PEM, form).decode()


def embed(agent, origin):
    fields = {"public_keys": public_pem(KEY), "signs_in_everyone": True}
    host, _ = EmbeddingHost.objects.get_or_create(name="erp", defaults=fields)
    return Embedding.objects.create(agent=agent, host=host, origins=origin)


class Host(ThreadedServer):
    """On localhost, which is another site than 127.0.0.1."""

    def __init__(self, server):
        super().__init__()
        self.origin = f"http://localhost:{self.port}"
        self.username = "requester"
        self._server_url = server.url
        exec(example("developers/embedding.md#the-hosts-part python"), names := {})
        self._token_answer = names["token_answer"]

    def application(self):
        return Starlette(routes=[Route("/countersign-token", self._token), Route("/", self._page)])

    async def _token(self, request):
        status, headers, body = self._token_answer(self.username, KEY)
        return Response(body, status, headers)

    async def _page(self, request):
        tag = example("developers/embedding.md#the-hosts-part html").replace(
            "https://agents.example.com", self._server_url
        )
        if "inline" in request.query_params:
            tag = tag.replace(" defer", ' data-target="#here" defer')
        if "theme" in request.query_params:
            tag = tag.replace(" defer", f' data-theme="{request.query_params["theme"]}" defer')
        if "function" in request.query_params:
            tag = re.sub(r'data-token-url="\S+"', 'data-token-function="newToken"', tag)
        head = (
            '<!doctype html><meta name="viewport" content="width=device-width"><title>ERP</title>'
        )
        allowed = (f"{kind}-src {self._server_url}" for kind in ("script", "style", "frame"))
        policy = {"Content-Security-Policy": "; ".join(allowed)}
        return HTMLResponse(f'{head}<h1>Invoices</h1><div id="here"></div>{tag}', headers=policy)
