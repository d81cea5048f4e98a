"""The commands, as a newcomer runs them."""

import json
import re
import socket

import httpx
import pytest

from tests.support.environment import free_port
from tests.support.server import Server, manage
from tests.support.starting import own_home


def test_a_first_start_needs_nothing_and_prints_a_link_that_works_once(tmp_path):
    env = own_home(tmp_path / "home") | {"OPENAI_API_KEY": "sk-of-the-environment"}
    with Server(tmp_path / "log", env=env) as server:
        [link] = re.findall(r"http://\S+/accounts/link/\S+", server.output)
        assert httpx.post(link, trust_env=False).status_code == 403
        assert server.output.count(link.split("/")[-2]) == 1
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            assert browser.get(link).url.path == "/admin/"
            assert browser.get(f"{server.url}/static/admin/css/base.css").status_code == 200
            assert "DEBUG" not in browser.get(f"{server.url}/nowhere").text
        assert httpx.get(link, trust_env=False).status_code == 404
        assert "Added the model “openai”" in server.output
        assert "sk-of" not in server.output
        assert server.stop() == 0
    assert (tmp_path / "home" / "keys.json").stat().st_mode & 0o077 == 0


def test_issue_token_works_on_an_empty_home_and_a_foreign_key_is_refused(tmp_path):
    env = own_home(tmp_path)
    done = manage("issue_token", "clerk", "--group", "payables", env=env)
    assert done.stdout.splitlines()[-1].startswith("cs_")
    assert "cannot be used" in manage("issue_token", "two words", env=env).stderr
    assert "already a user “clerk”" in manage("issue_token", "CLERK", env=env).stderr

    keys = json.loads((tmp_path / "keys.json").read_text())
    (tmp_path / "keys.json").unlink()
    assert "encrypted with another key" in manage("verify_audit", env=env).stderr
    env["COUNTERSIGN_ENCRYPTION_KEYS"] = keys["encryption_keys"][0]
    assert manage("verify_audit", env=env).returncode == 0


@pytest.mark.parametrize(
    ("name", "url", "said"),
    [
        ("DATABASE_URL", "postgresql://app:s3cret@127.0.0.1:{}/app", "PostgreSQL (DATABASE_URL)"),
        ("REDIS_URL", "redis://:s3cret@127.0.0.1:{}/0", "Redis (REDIS_URL)"),
    ],
)
def test_a_service_that_does_not_answer_stops_start_up_with_one_line(tmp_path, name, url, said):
    env = own_home(tmp_path) | {name: url.format(free_port())}

    done = manage("serve", "--port", str(free_port()), env=env)

    [line] = done.stderr.splitlines()
    assert (done.returncode, f"{said} does not answer" in line) == (1, True)
    assert "s3cret" not in line


def test_a_port_in_use_stops_start_up_with_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = manage("serve", "--port", str(taken.getsockname()[1]), env=own_home(tmp_path))

    [line] = done.stderr.splitlines()
    assert "Cannot listen on 127.0.0.1" in line
