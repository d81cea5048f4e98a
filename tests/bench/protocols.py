"""Server CPU for a turn through each protocol: `uv run python tests/bench/protocols.py [TURNS]`."""

import os
import statistics
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

from tests.support.fake_model import FakeModel
from tests.support.server import Server, manage, own_home

ROUNDS = 5
HELLO = {"role": "user", "content": "Hello"}


def agui():
    ids = {"threadId": uuid.uuid4().hex, "runId": "r"}
    return "agents/bench/agui", {**ids, "messages": [{"id": "m", **HELLO}]}


def a2a(method):
    message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": [{"text": "Hello"}]}
    call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
    return "agents/bench/a2a", call


def openai(stream):
    return "openai/chat/completions", {"model": "bench", "messages": [HELLO], "stream": stream}


REQUESTS = {
    "AG-UI": agui,
    "A2A, streamed": lambda: a2a("SendStreamingMessage"),
    "A2A, whole": lambda: a2a("SendMessage"),
    "OpenAI, streamed": lambda: openai(True),
    "OpenAI, whole": lambda: openai(False),
}


def publish(folder, api_base, env):
    """Returns a token."""
    model = {"name": "mock", "model": "openai/mock", "api_base": api_base}
    agent = {"slug": "bench", "name": "Bench", "audience": "everyone", "model": model}
    (bundle := folder / "bench").mkdir()
    (bundle / "AGENTS.md").write_text("You answer.\n")
    (bundle / "agent.yaml").write_text(yaml.safe_dump(agent))
    manage("import_agent", str(bundle), "--publish", env=env).check_returncode()
    return manage("issue_token", "requester", env=env).stdout.split()[-1]


def milliseconds_each(client, process, request, turns):
    before = sum(process.cpu_times()[:2])
    for _turn in range(turns):
        path, body = request()
        answer = client.post(path, json=body).text
        assert "You said: " in answer, answer
    return (sum(process.cpu_times()[:2]) - before) / turns * 1000


def main(turns):
    (model := FakeModel()).start()
    with TemporaryDirectory() as name:
        env = own_home(Path(name) / "home") | {"COUNTERSIGN_ALLOWED_NETWORKS": "127.0.0.1"}
        with Server(Path(name) / "serve.log", env=env) as server:
            token = publish(Path(name), model.api_base, env)
            headers = {"Authorization": f"Bearer {token}", "A2A-Version": "1.0"}
            url, process = f"{server.url}/api/v1", psutil.Process(server.process.pid)
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                rounds = [
                    [milliseconds_each(client, process, each, count) for each in REQUESTS.values()]
                    for count in [5, *[turns] * ROUNDS]  # The first warms up.
                ]
    model.stop(wait=False)
    for label, figures in zip(REQUESTS, zip(*rounds[1:], strict=True), strict=True):
        spread = f"{min(figures):.1f} to {max(figures):.1f}"
        print(f"{label}: {statistics.median(figures):.1f} ms ({spread})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
