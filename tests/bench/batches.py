"""Times batches against a real server: `uv run pytest tests/bench/batches.py -s`."""

import statistics
import time

import httpx
import pytest
from django.test import Client

from sessions.models import Run
from tests.batches.conftest import (  # noqa: F401
    MAPPING,
    books,
    counts,
    facts,
    invoices,
    keyed,
    ledger,
    rule,
    sign,
)
from tests.files.steps import upload
from tests.support.environment import eventually


def timed(action):
    began = time.perf_counter()
    result = action()
    return result, time.perf_counter() - began


def page_ms(server, user, path):
    (signed_in := Client()).force_login(user, "config.accounts.roles.RoleBackend")
    cookies = {name: cookie.value for name, cookie in signed_in.cookies.items()}
    with httpx.Client(base_url=server.url, cookies=cookies, trust_env=False) as client:
        times = [client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(5)]
    return f"{statistics.median(times) * 1000:.0f} ms"


def proposed(requester, model, content):
    """From the message to the answer that the batch waits. The file is uploaded before."""
    file = upload(requester, "list.csv", content)
    asked = {"tool": "ledger__pay_invoice", "sql": "FROM list", "arguments": MAPPING}
    model.will_call(("call_for_each_row", asked))
    return timed(lambda: requester.ask("Pay these", files=[file]))


@pytest.mark.timeout(900)
@pytest.mark.usefixtures("keyed", "facts")
@pytest.mark.parametrize("count", [300, 3000])
def test_a_payment_run(agent, server, api, model, count):
    requester, first, second = api("requester"), api("a1", "treasury"), api("a2", "treasury")
    rule(agent, "before", ("@batch.total.amount", "gt", 40), approvers="treasury", quorum=2)
    warm_up, _seconds = proposed(requester, model, invoices(10))
    requester.post(f"/runs/{warm_up['id']}/cancel")

    run, seconds = proposed(requester, model, invoices(count))
    assert counts(run) == {"pending": count}
    row = Run.objects.get(pk=run["id"])
    print(f"\n{count} rows: proposed in {seconds:.2f} s")
    print("  inbox", page_ms(server, first.user, "/approvals/"))
    print("  batch", page_ms(server, first.user, run["batches"][0]["page"]))
    print("  chat", page_ms(server, requester.user, f"/chat/payments/{row.session_id}/"))
    print("  signed in", *(f"{timed(lambda p=p: sign(p, run))[1]:.2f} s" for p in (first, second)))
    done = Run.objects.filter(pk=run["id"], status="completed")
    _, seconds = timed(lambda: eventually(lambda: time.sleep(0.2) or done.exists(), 800))
    print(f"  sent in {seconds:.1f} s")
    assert counts(requester.run(run)) == {"succeeded": count}
