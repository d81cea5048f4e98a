"""What a process promises to the proxy, the load balancer and the clients in front of it."""

import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
import yaml
from axes.models import AccessAttempt
from django.db import OperationalError

from sessions.models import Block, Run, Session
from tests.support.api import Api, cookie_of, events_of, text_of
from tests.support.builders import person
from tests.support.environment import ROOT, eventually, free_port, require_program
from tests.support.server import Server, manage
from tests.support.starting import own_home, shared_database

WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
    "Origin": "https://elsewhere.example",
}


def status_of(server, path, **headers):
    """None if it no longer listens."""
    with suppress(httpx.TransportError):
        url = server.url + path
        return httpx.get(url, headers=headers, trust_env=False, verify=False).status_code


@pytest.fixture(params=["uvicorn", "daphne"])
def small_server(request, transactional_db, tmp_path):
    """Alone on the database, with room for two runs and little patience."""
    limits = {
        "COUNTERSIGN_MAX_RUNS": "2",
        "COUNTERSIGN_SLOW_READER_SECONDS": "1",
        "COUNTERSIGN_DRAIN_SECONDS": "8",
    }
    with Server(tmp_path / "log", "--server", request.param, env=shared_database() | limits) as own:
        yield own
    assert "Traceback" not in own.output


def check_a_slow_reader_is_dropped(server, requester, model):
    words = ["word " * 20_000] * 80
    model.will_say(go_on := threading.Event(), *words, finish := threading.Event())
    run = requester.ask("Tell me everything", wait=False)

    with socket.socket() as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.connect(("127.0.0.1", server.port))
        head = f"Host: localhost\r\nAuthorization: {requester.headers['authorization']}"
        reader.sendall(f"GET /api/v1/runs/{run['id']}/events HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert reader.recv(12) == b"HTTP/1.1 200"
        go_on.set()
        process = psutil.Process(server.process.pid)
        eventually(lambda: reader.getsockname() not in [c.raddr for c in process.net_connections()])

    assert requester.run(run)["status"] == "running"
    finish.set()
    eventually(Run.objects.filter(pk=run["id"], status="completed").exists)
    assert Block.objects.get(kind="assistant").text == "".join(words)


def test_a_process_drops_slow_readers_refuses_when_full_and_drains(
    agent, small_server, model, client
):
    server, requester = small_server, Api(small_server, person("requester"))
    assert status_of(server, "/approvals/changes", **WEBSOCKET) in (401, 403)
    check_a_slow_reader_is_dropped(server, requester, model)

    model.will_say("Nearly ", finish := threading.Event(), "done.")
    finishing = requester.ask("One", wait=False)
    eventually(lambda: len(model.requests) == 2)
    model.will_say("Never ", threading.Event())
    endless = requester.ask("Two", wait=False)
    stored = [rows.objects.count() for rows in (Session, Run, Block)]
    page = {"Cookie": f"{cookie_of(client, requester.user)}; csrftoken={'a' * 32}"}
    page |= {"X-CSRFToken": "a" * 32, "HX-Request": "true"}
    form = {"text": "Three", "message_id": "m3"}
    for refused in (
        requester.post("/agents/payments/runs", json={"message": "Three"}),
        requester.agui("Three"),
        requester.post(f"{server.url}/chat/payments/messages", data=form, headers=page),
    ):
        assert (refused.status_code, refused.json()["code"]) == (503, "busy")
        assert refused.headers["retry-after"] == "2"
    assert stored == [rows.objects.count() for rows in (Session, Run, Block)]
    assert [status_of(server, path) for path in ("/healthz", "/readyz", "/livez")] == [200] * 3

    with requester.events(finishing) as response:
        server.process.terminate()
        eventually(lambda: status_of(server, "/readyz") == 503)
        assert (status_of(server, "/healthz"), status_of(server, "/livez")) == (503, 200)
        eventually(lambda: status_of(server, "/livez") is None)
        finish.set()
        events = list(events_of(response))
    assert (text_of(events), events[-1]["type"]) == ("Nearly done.", "RUN_FINISHED")
    assert server.process.wait(60) == 0
    assert Run.objects.values_list("status", "lease").get(pk=endless["id"]) == ("running", "")


def test_a_stream_believes_a_cookie_only_from_our_own_pages(agent, server, requester, client):
    run, cookie = requester.ask("Hi"), cookie_of(client, requester.user)

    for path in (f"/chat/runs/{run['id']}/stream", "/approvals/changes"):
        for headers, status in [
            ({"Sec-Fetch-Site": "same-origin"}, 200),
            ({"Origin": server.url}, 200),
            ({"Sec-Fetch-Site": "cross-site"}, 403),
            ({"Sec-Fetch-Site": "same-site"}, 403),
            ({"Origin": "http://elsewhere.example"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            headers = {"Cookie": cookie, "Authorization": "", **headers}
            with requester.stream("GET", server.url + path, headers=headers) as response:
                assert response.status_code == status, (path, headers)


def test_pages_and_calls_answer_503_while_the_database_is_away(db, client, monkeypatch, caplog):
    def refuse(*_):
        raise OperationalError("connection refused")

    cookie_of(client, person("requester"))
    client.raise_request_exception = False
    with monkeypatch.context() as outage:
        outage.setattr("django.db.backends.utils.CursorWrapper.execute", refuse)
        outage.setattr("config.serving.outages.drop_dead_connections", lambda: None)
        answers = [client.get(path) for path in ("/chat/", "/api/v1/approvals")]

    assert [(each.status_code, each["Retry-After"]) for each in answers] == [(503, "2")] * 2
    assert answers[1].json()["code"] == "unavailable"
    assert "Traceback" not in caplog.text


def test_the_deployment_check_is_clean_with_an_https_address(tmp_path):
    env = own_home(tmp_path) | {"COUNTERSIGN_PUBLIC_URL": "https://agents.example.com"}

    done = manage("check", "--deploy", "--fail-level", "WARNING", env=env)

    assert "no issues (0 silenced)" in done.stdout, done.stderr


def test_the_containers_health_check_ignores_an_outbound_proxy(server):
    compose = yaml.safe_load((ROOT / "docs/deploy/compose.yaml").read_text())
    *_python, code = compose["services"]["web1"]["healthcheck"]["test"]
    command = [sys.executable, "-c", code.replace(":8000", f":{server.port}")]

    done = subprocess.run(command, env={"HTTP_PROXY": f"http://127.0.0.1:{free_port()}"})

    assert done.returncode == 0


@contextmanager
def nginx(folder, server, port):
    """The configuration that is shipped, on loopback, with one of its two processes down."""
    subject = ["-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "certificate.pem"]
    request = [require_program("openssl"), "req", "-x509", "-nodes", "-newkey", "rsa:2048"]
    subprocess.run([*request, *subject, *files], cwd=folder, check=True, capture_output=True)
    site = (ROOT / "docs/deploy/nginx.conf").read_text()
    for shipped, ours in {
        "web1:8000": f"127.0.0.1:{free_port()}",
        "web2:8000": f"127.0.0.1:{server.port}",
        "listen 80": f"listen 127.0.0.1:{free_port()}",
        "listen 443": f"listen 127.0.0.1:{port}",
        "/etc/nginx/tls": str(folder),
    }.items():
        assert shipped in site
        site = site.replace(shipped, ours)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {}"
        f"http {{ access_log access.log; {paths}\n{site} }}"
    )
    program = require_program("nginx", "/usr/sbin/nginx")
    process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"])

    def listens():
        assert process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        eventually(listens)
        yield ssl.create_default_context(cafile=folder / "certificate.pem")
    finally:
        process.terminate()
        process.wait()


def test_nginx_passes_on_each_word_and_who_the_client_is(agent, requester, model, tmp_path):
    url = f"https://127.0.0.1:{(port := free_port())}"
    env = {"COUNTERSIGN_PUBLIC_URL": url, "COUNTERSIGN_TRUSTED_PROXIES": "127.0.0.1"}
    with (
        Server(tmp_path / "log", env=shared_database() | env) as behind,
        nginx(tmp_path, behind, port) as tls,
        httpx.Client(
            base_url=url,
            transport=httpx.HTTPTransport(verify=tls, local_address="127.0.0.2"),
            headers={"X-Forwarded-For": "203.0.113.9"},
            timeout=60,
        ) as visitor,
    ):
        # First, so that it is tried on the process that is down.
        assert visitor.get("/accounts/link/a-secret/").status_code == 404
        model.will_say("First half. ", go_on := threading.Event(), "Second half.")
        message = {"id": "m1", "role": "user", "content": "Hi"}
        body = {"threadId": "t1", "runId": "r1", "messages": [message]}
        token = {"Authorization": requester.headers["authorization"]}
        with visitor.stream(
            "POST", "/api/v1/agents/payments/agui", json=body, headers=token
        ) as sse:
            events = events_of(sse)
            assert next(event for event in events if "delta" in event)["delta"] == "First half. "
            go_on.set()
            assert text_of(events) == "Second half."

        def sign_in(address, name, origin=url):
            secret = visitor.cookies["csrftoken"]
            form = {"username": name, "password": "wrong", "csrfmiddlewaretoken": secret}
            headers = {"Origin": origin, "Cookie": f"csrftoken={secret}"}
            return visitor.post(f"{address}/accounts/login/", data=form, headers=headers)

        assert "max-age" in visitor.get("/accounts/login/").headers["strict-transport-security"]
        assert sign_in(url, "forged", "https://elsewhere.example").status_code == 403
        sign_in(url, "through")
        sign_in(behind.url, "around")  # Not from a trusted proxy, so its header counts for nothing.
        attempts = dict(AccessAttempt.objects.values_list("username", "ip_address"))
        assert attempts == {"through": "127.0.0.2", "around": "127.0.0.2"}

        assert status_of(behind, "/accounts/login/") == 200
        assert "X-Forwarded-Proto" not in behind.output
        for path, status in [("/accounts/login/", 307), ("/api/v1/agents", 400), ("/readyz", 200)]:
            assert status_of(behind, path, **{"X-Forwarded-Proto": "http"}) == status
        assert behind.output.count("X-Forwarded-Proto: https") == 1
    logged = "".join((tmp_path / name).read_text() for name in ("access.log", "error.log"))
    assert ("/accounts/login/" in logged, "a-secret" in logged) == (True, False)
