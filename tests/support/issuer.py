"""A small OAuth authorization server, and a ledger that takes only its tokens."""

import base64
import hashlib
import json
import secrets
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlencode

import httpx
import jwt
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from tests.support.ledger import Ledger
from tests.support.threaded_server import ThreadedServer

CLIENT_ID, CLIENT_SECRET = "countersign", "planted-client-secret"
SIGN_IN_PAGE = """<form method="post"><label>Account <input name="account"></label>
<button>Allow</button><button name="deny" value="1">Deny</button></form>"""


@dataclass
class Access:
    account: str
    scopes: list


class Issuer(ThreadedServer):
    """A refresh token works once. Exchanges are checked against the keys at `jwks_url`."""

    def __init__(self):
        super().__init__()
        self.url = self.base_url
        self.clients = {CLIENT_ID: CLIENT_SECRET}
        self.access, self.refresh, self._codes = {}, {}, {}
        self.issued = []
        self.requests = []
        """Each token request's form and headers."""
        self.lifetime = 3600
        self.jwks_url = ""
        self.unknown_accounts = set()

    @property
    def grant_types(self):
        return [form["grant_type"] for form, _headers in self.requests]

    def revoke(self, account, *, refresh_too=False):
        for tokens in (self.access, self.refresh) if refresh_too else (self.access,):
            for token in [token for token, held in tokens.items() if held.account == account]:
                del tokens[token]

    def application(self):
        return Starlette(
            routes=[
                Route("/.well-known/oauth-authorization-server", self._metadata),
                Route("/register", self._register, methods=["POST"]),
                Route("/authorize", self._authorize, methods=["GET", "POST"]),
                Route("/token", self._token, methods=["POST"]),
                Route("/revoke", self._revoke, methods=["POST"]),
            ]
        )

    async def _metadata(self, request):
        paths = {"authorization": "authorize", "registration": "register", "revocation": "revoke"}
        return JSONResponse(
            {f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()}
            | {"issuer": self.url, "token_endpoint": f"{self.url}/token"}
            | {"code_challenge_methods_supported": ["S256"]}
            | {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
        )

    async def _register(self, request):
        client_id = f"registered-{len(self.clients)}"
        self.clients[client_id] = secrets.token_hex()
        return JSONResponse({"client_id": client_id, "client_secret": self.clients[client_id]}, 201)

    async def _authorize(self, request):
        if request.method == "GET":
            return HTMLResponse(SIGN_IN_PAGE)
        asked, form, code = request.query_params, await _form(request), secrets.token_hex()
        self._codes[code] = asked, Access(form.get("account"), asked.get("scope", "").split())
        answer = {"error": "access_denied"} if "deny" in form else {"code": code}
        query = urlencode({**answer, "state": asked["state"]})
        return RedirectResponse(f"{asked['redirect_uri']}?{query}", 303)

    async def _token(self, request):
        form = await _form(request)
        self.requests.append((form, dict(request.headers)))
        if self.clients.get(form.get("client_id"), "") != form.get("client_secret"):
            return JSONResponse({"error": "invalid_client", "error_description": str(form)}, 401)
        held = await self._granted(form)
        if held is None or held.account in self.unknown_accounts:
            return JSONResponse({"error": "invalid_grant"}, 400)
        tokens = {"access_token": secrets.token_hex()}
        self.access[tokens["access_token"]] = held
        if form["grant_type"] in ("authorization_code", "refresh_token"):
            tokens["refresh_token"] = secrets.token_hex()
            self.refresh[tokens["refresh_token"]] = held
        self.issued += tokens.values()
        return JSONResponse({**tokens, "token_type": "Bearer", "expires_in": self.lifetime})

    async def _granted(self, form):
        if form["grant_type"] == "client_credentials":
            return Access(form["client_id"], form.get("scope", "").split())
        if form["grant_type"] == "refresh_token":
            return self.refresh.pop(form["refresh_token"], None)
        if form["grant_type"] == "authorization_code":
            asked, held = self._codes.pop(form["code"])
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
            return held if challenge == asked["code_challenge"] else None
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
        async with httpx.AsyncClient(trust_env=False, verify=False) as client:
            keys = jwt.PyJWKSet.from_dict((await client.get(self.jwks_url)).json())
        token = form["subject_token"]
        key = keys[jwt.get_unverified_header(token)["kid"]]
        return Access(jwt.decode(token, key, ["ES256"], audience=self.url)["sub"], [])

    async def _revoke(self, request):
        held = self.refresh.get((await _form(request))["token"])
        self.revoke(held and held.account, refresh_too=True)
        return Response()


async def _form(request):
    return dict(parse_qsl((await request.body()).decode()))


class ProtectedLedger(Ledger):
    def __init__(self, issuer, **options):
        super().__init__(**options)
        self.issuer = issuer
        self.seen = []
        """The headers of each request to the MCP address."""
        self.scope_to_pay = None

    def account_of(self, headers):
        held = self.issuer.access.get(headers.get("authorization", "").removeprefix("Bearer "))
        return held and held.account

    def application(self):
        ledger = super().application()

        async def application(scope, receive, send):
            refusal = self._refusal(scope) if scope["type"] == "http" else None
            await (refusal or ledger)(scope, receive, send)

        return application

    def _refusal(self, scope):
        if scope["path"].startswith("/.well-known/oauth-protected-resource"):
            return JSONResponse({"resource": self.url, "authorization_servers": [self.issuer.url]})
        self.seen.append(headers := dict(Headers(scope=scope)))
        held = self.issuer.access.get(headers.get("authorization", "").removeprefix("Bearer "))
        if held is None:
            return Response(status_code=401, headers={"WWW-Authenticate": "Bearer"})
        needed = self.scope_to_pay if headers.get("mcp-name") == "pay" else None
        if needed and needed not in held.scopes:
            challenge = f'Bearer error="insufficient_scope", scope={json.dumps(needed)}'
            return Response(status_code=403, headers={"WWW-Authenticate": challenge})
        return None
