"""A person who calls the REST views in the test's own process."""

from django.test import Client

from config.accounts.caller import Caller
from config.accounts.tokens import issue_token
from config.core import exact_json


class RestClient:
    def __init__(self, user):
        self.user = user
        token = issue_token(user, actor=Caller.of(user))
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def call(self, method, path, body=b"", **headers):
        """The response, with its JSON as `body`. Bytes are sent as they are."""
        data = body if isinstance(body, bytes) else exact_json.encode(body)
        response = self.client.generic(method, f"/api/v1{path}", data, headers=headers)
        is_json = response.get("Content-Type") == "application/json"
        response.body = exact_json.loads(response.content) if is_json else None
        return response

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=b"", /, **fields):
        return self.call("POST", path, body or fields)

    def patch(self, path, etag=None, /, **fields):
        return self.call("PATCH", path, fields, if_match=etag or self.get(path)["ETag"])

    def delete(self, path, etag=None):
        return self.call("DELETE", path, if_match=etag or self.get(path)["ETag"])
