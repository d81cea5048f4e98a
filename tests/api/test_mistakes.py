"""The mistakes that developers make. Each answer names the cause and the next step."""

import codecs
import uuid

import pytest
from django.test import Client

from config.core import api_description
from config.core.api_description import TOPICS
from config.core.checking import parse_body
from config.core.errors import Invalid
from sessions.protocols.shapes import RunInput
from tests.support.api import at_once

ID = uuid.uuid4()


def test_a_wrong_path_is_told_the_nearest_call(db, client):
    for path, advice in {
        "/api/v1/agents/payments/runs/": "Paths have no trailing slash.",
        "/api/v1/agent/payments/run": "The nearest is POST /api/v1/agents/{slug}/runs.",
        f"/api/v1/approvals/{ID}/decisions": "POST /api/v1/approvals/{call_id}/decision.",
        "/api/v1/runs/12": "Check what stands for each name in GET /api/v1/runs/{run_id}.",
        "/api/agents": "The nearest is GET or POST /api/v1/agents.",
        f"/api/v1/approvals/{ID}/approve": "{call_id} are: decision, outcome, withdraw.",
        "/v1/models": "the base URL ends in /api/v1/openai.",
        "/api/v1/openai/v1/chat/completions": "POST /api/v1/openai/chat/completions.",
        "/api/v1/": "There is no such call. /api/v1/docs describes them all.",
    }.items():
        answer = client.post(path)
        assert (answer.status_code, answer.json()["code"]) == (404, "not_found")
        assert advice in answer.json()["detail"]


def test_every_call_is_under_a_topic(db, client):
    paths = client.get("/api/v1/schema").json()["paths"]

    tags = {tag for calls in paths.values() for call in calls.values() for tag in call["tags"]}
    assert tags == set(TOPICS)


def test_the_first_callers_may_all_ask_for_the_description_at_once(db, rf):
    api_description._describe.cache_clear()

    answers = at_once(*[lambda: api_description.openapi_document(rf.get("/"))] * 4)

    assert len({answer.content for answer in answers}) == 1
    assert api_description._describe.cache_info().misses == 1


def test_a_wrong_body_is_told_what_to_send():
    for body, advice in {
        b"": "body: Send a JSON object.",
        b"message=Hello": "body: This is form data. Send JSON",
        b"{'message': 1}": "body: Not valid JSON (object keys must be strings (byte 1)).",
        b'{"mesage": "Hi"}': "mesage: There is no such field. Did you mean “message”?",
        b'{"stream": true}': "stream: There is no such field. There are: message, ",
        b'{"form": {"name": "a", "values": {}, "vaules": {}}}': "Did you mean “values”?",
    }.items():
        with pytest.raises(Invalid) as refusal:
            parse_body(RunInput, body)
        assert advice in refusal.value.as_json()["detail"]
    assert parse_body(RunInput, codecs.BOM_UTF8 + b'{"message": "Hi"}').message == "Hi"


def test_a_wrong_method_header_or_page_is_told_what_to_use(operator):
    def said(answer):
        return answer.status_code, answer.body["detail"]

    assert said(operator.get(f"/approvals/{ID}/decision")) == (405, "Use POST.")
    assert operator.get("/agents", accept="text/html").status_code == 200
    assert "Bearer TOKEN" in operator.get("/agents", authorization="Bearer ").body["detail"]
    assert "Did you mean “name”?" in operator.post("/agents", nmae="A").body["detail"]
    for query in ("limit=ten", "limit=0", "cursor=5000"):
        answer = operator.get(f"/agents?{query}")
        assert (answer.status_code, answer.body["field"]) == (400, query.partition("=")[0])
    upload = operator.client.post("/api/v1/files", b"a,b", "text/csv")
    assert (upload.status_code, "multipart/form-data" in upload.text) == (415, True)


def test_an_unknown_host_name_is_told_the_setting_and_logs_no_traceback(client, caplog):
    page, call = (client.get(path, headers={"Host": "box:80"}) for path in ("/", "/api/v1/agents"))

    assert (page.status_code, call.status_code) == (400, 400)
    assert "COUNTERSIGN_ALLOWED_HOSTS" in page.text
    assert call.json()["detail"] == page.text
    assert [(r.exc_info, "box:80" in r.getMessage()) for r in caplog.records] == [(None, True)] * 2


def test_a_proxy_that_calls_https_http_makes_no_endless_redirect(db, settings):
    settings.SECURE_SSL_REDIRECT, settings.TRUSTED_PROXIES = True, ["10.0.0.2/32"]
    browser = Client()

    first, second = browser.get("/accounts/login/?next=/"), browser.get("/accounts/login/?next=/")

    assert (first.status_code, first.url) == (307, "https://testserver/accounts/login/?next=/")
    assert [cookie["secure"] for cookie in first.cookies.values()] == [True]
    assert (second.status_code, "X-Forwarded-Proto: https" in second.text) == (400, True)
    assert Client().get("/api/v1/agents").json()["detail"] == second.text
    assert browser.get("/accounts/login/", secure=True).status_code == 200
