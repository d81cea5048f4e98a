# /// script
# requires-python = ">=3.11"
# dependencies = ["httpx>=0.27", "psutil>=6", "pyyaml>=6"]
# ///
"""How long `run_evals` takes for 1,000 cases against the mock provider, from start to exit.

Half answer in 50 words, a quarter replay a read and a quarter propose a payment. Exits 1 if it
takes 60 s or more, or if the ledger has a payment.
"""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from product import Product, bench_agent
from services import HERE, start_mocks

CASES, TARGET_SECONDS = 1000, 60


def case(number: int) -> dict[str, Any]:
    if number % 2:
        return {"input": f"say 50 (case {number})", "checks": [{"contains": "w49"}]}
    if number % 4:
        arguments = {"key": str(number)}
        return {
            "input": f"call lookup {json.dumps(arguments)}",
            "recorded": [{"tool": "ledger.lookup", "arguments": arguments, "result": "1,200.50"}],
            "checks": [{"number": {"value": 1200.5}}],
        }
    payment = {"payee": f"Supplier {number}", "amount": 40}
    return {
        "input": f"call pay {json.dumps(payment)}",
        "checks": [{"approval_requested": "ledger.pay"}],
    }


def main() -> None:
    with start_mocks() as mocks, TemporaryDirectory(prefix="bench-evaluation-") as name:
        stores = {"DATABASE_URL": "", "REDIS_URL": ""}
        product = Product(HERE.parent.parent, Path(name), "bench", stores, ())
        product.import_agent(bench_agent(mocks))
        (evals := product.folder / "bundles/bench/evals").mkdir()
        (evals / "core.jsonl").write_text("\n".join(json.dumps(case(n)) for n in range(CASES)))
        product.manage("import_agent", str(evals.parent))
        seconds = []
        for title in ("every case run", "every case reused"):
            began = time.monotonic()
            report = product.manage("run_evals", "bench", "--checks-only")
            seconds.append(time.monotonic() - began)
            print(f"{report}{title}: {seconds[-1]:.1f} s, load {os.getloadavg()[0]:.1f}\n")
        print(f"payments in the ledger: {len(mocks.ledger())}")
        sys.exit(seconds[0] >= TARGET_SECONDS or bool(mocks.ledger()))


if __name__ == "__main__":
    main()
