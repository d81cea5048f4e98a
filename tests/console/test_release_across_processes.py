"""The next run obeys a publish or a rollback, whichever process serves it."""

import subprocess
from contextlib import contextmanager

from tests.support import builders
from tests.support.api import Api
from tests.support.environment import eventually, free_port, is_listening, require_program
from tests.support.server import Server
from tests.support.starting import shared_database


@contextmanager
def own_redis(folder):
    port = free_port()
    options = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", str(folder)]
    process = subprocess.Popen([require_program("redis-server"), *options])
    try:
        eventually(lambda: is_listening(port))
        yield f"redis://127.0.0.1:{port}/0", process
    finally:
        process.kill()
        process.wait()


def publish_and_roll_back(agent, model, publisher, requester):
    def next_run():
        answer = requester.post("/agents/payments/runs", json={"message": "Hello"})
        assert answer.json()["status"] == "completed"
        on_fridays = "Fridays" in model.requests[-1]["messages"][0]["content"]
        return answer.headers["X-Agent-Version"], on_fridays

    assert next_run() == ("1", False)
    builders.change(agent, prompt="Pay on Fridays.")
    publisher.post("/agents/payments/publish", json={}).raise_for_status()
    assert next_run() == ("2", True)
    publisher.post("/agents/payments/rollback", json={"version": 1}).raise_for_status()
    assert next_run() == ("1", False)


def test_on_a_second_process(agent, model, api, second_server):
    requester = api("requester", at=second_server)
    publish_and_roll_back(agent, model, api("publisher", "publishers"), requester)


def test_with_redis_stopped(transactional_db, agent, model, tmp_path):
    with own_redis(tmp_path) as (url, redis):
        env = shared_database() | {"REDIS_URL": url}
        with (
            Server(tmp_path / "first.log", env=env) as first,
            Server(tmp_path / "second.log", env=env) as second,
            Api(first, builders.person("publisher", "publishers")) as publisher,
            Api(second, builders.person("requester")) as requester,
        ):
            requester.ask("Hello")  # The second process now has version 1 in its cache.
            redis.kill()
            redis.wait()

            publish_and_roll_back(agent, model, publisher, requester)
