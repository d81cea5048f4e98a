"""A company's OpenID provider on loopback: oidc-provider-mock, a server built on Authlib."""

import json
import threading
from urllib.parse import parse_qsl, urlsplit

import flask
import httpx
import oidc_provider_mock
from werkzeug.serving import make_server

from tests.support.environment import free_port

GROUPS = {"Finance": "treasury", "Ops": ["operators", "publishers"]}


class Company:
    def __init__(self):
        self.rewrites = {}
        """By path, a function that spoils the JSON of its answer."""
        self.token_requests = []
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.after_request(self._intercept)
        self._server = make_server("127.0.0.1", free_port(), app, threaded=True)
        self.issuer = f"http://127.0.0.1:{self._server.port}"
        self._http = httpx.Client(base_url=self.issuer, trust_env=False, verify=False)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self._http.close()
        self._server.shutdown()
        self._server.server_close()

    def register(self, site):
        """The environment of a Countersign at that address."""
        body = {"redirect_uris": [f"{site}/accounts/oidc/callback/"]}
        client = self._http.post("/oauth2/clients", json=body).json()
        return {
            "COUNTERSIGN_OIDC_ISSUER": self.issuer,
            "COUNTERSIGN_OIDC_CLIENT_ID": client["client_id"],
            "COUNTERSIGN_OIDC_CLIENT_SECRET": client["client_secret"],
            "COUNTERSIGN_OIDC_GROUPS": json.dumps(GROUPS),
        }

    def employ(self, subject, **claims):
        self._http.put(f"/users/{subject}", json=claims).raise_for_status()

    def answer(self, url, **form):
        """Send the provider's form. Returns the address that it leads back to."""
        return self._http.post(url, data=form).headers["Location"]

    def _intercept(self, response):
        if flask.request.path == "/oauth2/token":
            self.token_requests.append(flask.request.form.to_dict())
        if rewrite := self.rewrites.get(flask.request.path):
            return flask.make_response(rewrite(response.json))
        return response


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))
