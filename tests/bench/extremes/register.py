"""Times the register against a real server: `uv run pytest tests/bench/extremes/register.py -s`."""

import statistics
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import httpx
import psutil
import pytest
from django.conf import settings
from django.db import transaction
from django.test import Client

from config.core.exact_json import Number
from sessions.models import Signature, ToolCall
from tests.support.builders import person
from tests.support.writes import a_write, add_run

REGISTER = "/admin/agent_sessions/write/"
RULE = "When ledger.pay is called and amount is more than 10,000, first get approval from 2 of treasury."  # noqa: E501


@transaction.atomic
def fill(agent, count):
    """Every second write has two signers."""
    run, approvers = add_run(agent), [person(f"approver{number}") for number in (1, 2)]
    calls = [
        a_write(
            run,
            arguments={"payee": "北方贸易", "amount": Number("12500.50"), "invoice": f"INV-{n:06}"},
            mode="before" if n % 2 else "none",
            reason=RULE,
            result=f"paid 12500.50 to 北方贸易, receipt {uuid.uuid4()}",
        )
        for n in range(count)
    ]
    ToolCall.objects.bulk_create(calls, batch_size=1000)
    signatures = [
        Signature(call=call, user=user, approves=True, groups=["treasury"])
        for call in calls[1::2]
        for user in approvers
    ]
    Signature.objects.bulk_create(signatures, batch_size=1000)


def time_pages(client):
    searches = {"list": {}, "one invoice": {"q": "INV-000777"}, "a group": {"q": "treasury"}}
    for name, search in searches.items():
        times = [client.get(REGISTER, params=search).raise_for_status().elapsed for _ in range(5)]
        print(f"{name}: {statistics.median(t.total_seconds() for t in times) * 1000:.0f} ms")


def time_export(client, extension, process):
    form = {"format": extension, "csrfmiddlewaretoken": client.cookies[settings.CSRF_COOKIE_NAME]}
    memory, cpu_before = [process.memory_info().rss], process.cpu_times().user
    with ThreadPoolExecutor(1) as pool:
        export = pool.submit(client.post, f"{REGISTER}export/", data=form)
        while not wait([export], timeout=0.02).done:
            memory.append(process.memory_info().rss)
    response, cpu = export.result().raise_for_status(), process.cpu_times().user - cpu_before
    print(
        f"{extension}: {response.elapsed.total_seconds():.2f} s, CPU {cpu:.2f} s,",
        f"{len(response.content) / 1e6:.1f} MB, memory {(max(memory) - memory[0]) / 1e6:+.0f} MB",
    )
    assert len(response.content) == int(response.headers["Content-Length"])


@pytest.mark.timeout(900)
@pytest.mark.parametrize("count", [1000, 100_000])
def test_the_register(agent, server, count):
    fill(agent, count)
    print(f"\n{count} writes")
    (signed_in := Client()).force_login(
        person("auditor", "auditors"), "config.accounts.roles.RoleBackend"
    )
    cookies = {name: cookie.value for name, cookie in signed_in.cookies.items()}
    with httpx.Client(base_url=server.url, cookies=cookies, timeout=600, trust_env=False) as client:
        time_pages(client)
        for extension in ("jsonl", "csv", "xlsx"):
            time_export(client, extension, psutil.Process(server.process.pid))
