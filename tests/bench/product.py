"""Start the product from a checkout, in a temporary home, with one published agent."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from realistic import MEMORIES, TOOLS, write_skills
from services import PROMPT, Mocks, Service, child_env, free_port

MANAGE = ["uv", "run", "manage.py"]
WORKER = ["uv", "run", "celery", "-A", "config.celery", "worker", "--beat"]
REMEMBER = f"""
from django.contrib.auth import get_user_model
from agents.models import Agent
from sessions.models import MemoryProfile
user = get_user_model().objects.get(username="requester")
profile = MemoryProfile.objects.create(user=user, agent=Agent.objects.get())
for text in {MEMORIES!r}:
    profile.entries.create(field="preferences", text=text, origin="told")
"""
COUNT_TRACED_RUNS = """
from sessions.models import TraceStep
print(TraceStep.objects.filter(run__status="completed").values("run").distinct().count())
"""


def bench_agent(mocks: Mocks) -> dict[str, Any]:
    effects = {"lookup": "read", "whoami": "read", "pay": "write"}
    effects |= TOOLS if mocks.is_realistic else {}
    tools = {name: {"effect": effect} for name, effect in effects.items()}
    return {
        "slug": "bench",
        "name": "Bench",
        "audience": "everyone",
        "model": {
            "name": "mock",
            "model": mocks.model,
            "api_base": mocks.api_base,
            "api_key_env": "MOCK_KEY",
        },
        "compaction": {"enabled": False},
        "memory": {"enabled": mocks.is_realistic, "collect": "when_asked"},
        "mcp_servers": [{"name": "ledger", "url": mocks.mcp_url, "tools": tools}],
    }


class Product:
    def __init__(
        self,
        checkout: Path,
        folder: Path,
        slug: str,
        env: Mapping[str, str],
        serve_options: Sequence[str],
    ) -> None:
        self.checkout = checkout.resolve()
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        self.env = {"COUNTERSIGN_HOME": str(self.home), "MOCK_KEY": "mock-key", **env}
        self.port = free_port()
        self.base_url = f"http://127.0.0.1:{self.port}"
        self.agui_url = f"{self.base_url}/api/v1/agents/{slug}/agui"
        self.headers: dict[str, str] = {}
        self.server = Service(
            [*MANAGE, "serve", "--port", str(self.port), *serve_options],
            f"{self.base_url}/healthz",
            cwd=self.checkout,
            log=folder / "serve.log",
            env=self.env,
        )
        self.worker = Service(
            [*WORKER, "--schedule", str(folder / "beat")],
            None,
            cwd=self.checkout,
            log=folder / "worker.log",
            env=self.env,
        )

    def manage(self, *args: str) -> str:
        """Run a management command and return its standard output; raise if it fails."""
        done = subprocess.run(
            [*MANAGE, *args],
            cwd=self.checkout,
            env=child_env(self.env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        if done.returncode:
            output = (done.stdout + done.stderr)[-3000:]
            raise RuntimeError(f"manage.py {' '.join(args)} exited {done.returncode}:\n{output}")
        return done.stdout

    def import_agent(self, agent: Mapping[str, Any], prompt: str = PROMPT) -> None:
        bundle = self.folder / "bundles" / agent["slug"]
        bundle.mkdir(parents=True, exist_ok=True)
        (bundle / "AGENTS.md").write_text(prompt + "\n", encoding="utf-8")
        (bundle / "agent.yaml").write_text(yaml.safe_dump(dict(agent), sort_keys=False))
        self.manage("import_agent", str(bundle), "--publish")

    def sign_in(self, username: str) -> None:
        token = self.manage("issue_token", username).strip().splitlines()[-1]
        self.headers["Authorization"] = f"Bearer {token}"

    def traced_runs(self) -> int:
        return int(self.manage("shell", "-c", COUNT_TRACED_RUNS).split()[-1])


@contextmanager
def start_product(
    checkout: Path,
    mocks: Mocks,
    *,
    database_url: str | None,
    redis_url: str | None,
    serve_options: Sequence[str],
) -> Iterator[Product]:
    agent = bench_agent(mocks)
    stores = {"DATABASE_URL": database_url or "", "REDIS_URL": redis_url or ""}
    with TemporaryDirectory(prefix="bench-product-") as name:
        product = Product(checkout, Path(name), agent["slug"], stores, serve_options)
        product.manage("migrate")
        if mocks.is_realistic:
            write_skills(product.folder / "bundles" / agent["slug"] / "skills")
        product.import_agent(agent, mocks.prompt)
        product.sign_in("requester")
        if mocks.is_realistic:
            product.manage("shell", "-c", REMEMBER)
        with product.server:
            yield product
