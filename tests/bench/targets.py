"""The servers that can be measured, and how each is started."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from product import Product, start_product
from realistic import MEMORIES, write_skills
from services import HERE, Mocks, Service, free_port, script


@dataclass(frozen=True)
class Running:
    server: Service
    url: str
    folder: Path
    headers: Mapping[str, str] = field(default_factory=dict)
    product: Product | None = None


@dataclass(frozen=True)
class Peer:
    name: str
    file: str
    persists: bool = True
    resend_history: bool = False

    @contextmanager
    def start(self, mocks: Mocks, database_url: str | None, _: str | None) -> Iterator[Running]:
        env = {"API_BASE": mocks.api_base, "MCP_URL": mocks.mcp_url, "PROMPT": mocks.prompt}
        env |= {"MODEL": mocks.model}
        env |= {"DATABASE_URL": database_url} if database_url else {}
        port = free_port()
        with TemporaryDirectory(prefix="bench-peer-") as name:
            if mocks.is_realistic:
                write_skills(Path(name) / "skills")
                env["MEMORIES"] = json.dumps(MEMORIES)
            with script(HERE / "peers" / self.file, port, "/health", Path(name), env) as server:
                yield Running(server, f"http://127.0.0.1:{port}/agui", Path(name))


@dataclass(frozen=True)
class Checkout:
    name: str
    path: Path
    serve_options: Sequence[str] = ()
    persists: bool = True
    resend_history: bool = False

    @contextmanager
    def start(
        self, mocks: Mocks, database_url: str | None, redis_url: str | None
    ) -> Iterator[Running]:
        with start_product(
            self.path,
            mocks,
            database_url=database_url,
            redis_url=redis_url,
            serve_options=self.serve_options,
        ) as product:
            yield Running(product.server, product.agui_url, product.home, product.headers, product)


Target = Peer | Checkout
PEERS = {
    peer.name: peer
    for peer in (
        Peer("agno", "agno_os.py"),
        Peer("langgraph", "langgraph_agui.py"),
        Peer("pydantic-ai", "pydantic_agui.py", persists=False, resend_history=True),
    )
}
PRODUCTS = {
    "product": (),
    "product-daphne": ("--server", "daphne"),
    "product-uvicorn": ("--server", "uvicorn"),
}
"""Each way to run the product, with the options that `serve` gets."""
