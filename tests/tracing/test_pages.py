import uuid
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from sessions.models import RunSummary
from sessions.outcomes.summaries import summarise_again, summarise_runs
from sessions.tracing import buttons
from tests.batches.conftest import books, facts, invoices, ledger, propose, rule, sign  # noqa: F401
from tests.support import builders
from tests.support.environment import eventually
from tests.support.writes import add_run, add_write
from tests.tracing.steps import RUNS, spans, trace_of


def sign_in(client, *person):
    client.force_login(builders.person(*person), "config.accounts.roles.RoleBackend")


def found(client, **search):
    return [listed.run.pk for listed in client.get(RUNS, search).context["runs"]]


def ended_run(agent, requester="requester", **fields):
    return add_run(agent, requester, stopped_at=timezone.now(), **fields)


def test_each_filter_narrows_the_search(agent, client):
    other = builders.draft_agent(agent.model, slug="other", owner=builders.person("editor"))
    builders.publish(other)
    old = ended_run(agent, started_at=timezone.now() - timedelta(days=3))
    builders.publish(builders.change(agent, prompt="Take two."))
    paid, failed = ended_run(agent, "clerk"), ended_run(other, status="failed")
    add_write(ended_run(agent, "clerk", parent=paid, root=paid), turn="t1")
    summarise_runs()
    summarise_again(paid.pk)
    summarise_runs()
    yesterday = f"{timezone.now() - timedelta(days=1):%Y-%m-%dT%H:%M}"
    sign_in(client, "auditor", "auditors")

    for search, runs in [
        ({}, [failed, paid, old]),
        ({"user": "clerk"}, [paid]),
        ({"agent": "payments"}, [paid, old]),
        ({"agent": "payments", "version": 1}, [old]),
        ({"status": "failed"}, [failed]),
        ({"outcome": "success"}, [paid, old]),
        ({"tool": "ledger.pay", "status": "completed", "user": "clerk"}, [paid]),
        ({"tool": "ledger.balance"}, []),
        ({"since": yesterday}, [failed, paid]),
        ({"until": yesterday}, [old]),
    ]:
        assert found(client, **search) == [run.pk for run in runs], search
    assert client.get(RUNS, {"run": old.pk}).url == f"{RUNS}{old.pk}/"
    sign_in(client, "editor", "operators")
    assert found(client) == [failed.pk]
    assert found(client, tool="ledger.pay") == []
    assert client.get(f"{RUNS}{paid.pk}/").status_code == 404


def test_paging_loses_no_run_that_began_at_the_same_moment(agent, client):
    moment = timezone.now()
    runs = [ended_run(agent, started_at=moment) for _ in range(53)]
    summarise_runs()
    sign_in(client, "auditor", "auditors")

    first = found(client)
    second = found(client, after=client.get(RUNS).context["last"])

    assert (len(first), sorted(first + second)) == (50, sorted(run.pk for run in runs))


def test_a_bad_search_says_what_is_wrong(db, client):
    sign_in(client, "auditor", "auditors")
    bad = {"user": "nobody", "tool": "a\0", "version": 1, "since": "0001-01-01T00:00", "after": "x"}

    for name, value in bad.items():
        assert list(client.get(RUNS, {name: value}).context["form"].errors) == [name]
    assert client.get(f"{RUNS}{uuid.uuid4()}/").status_code == 404


def test_a_higher_package_adds_a_button(agent, client, monkeypatch):
    monkeypatch.setattr(buttons, "_offers", [])
    buttons.trace_button(lambda run, viewer: buttons.Button("Report", f"/report/{run.pk}"))
    buttons.trace_button(lambda run, viewer: None)
    run = ended_run(agent)
    sign_in(client, "auditor", "auditors")

    assert f'href="/report/{run.pk}">Report<' in client.get(f"{RUNS}{run.pk}/").text


@pytest.mark.usefixtures("facts", "jobs")
def test_a_batch_is_one_row_that_unfolds(agent, api, requester, model, server, open_page):
    approver = api("approver", "treasury")
    rule(agent, "before", approvers="treasury")
    model.will_fail(503, "overloaded")
    run = propose(requester, model, invoices(3))
    sign(approver, run).raise_for_status()
    requester.finished(run)
    eventually(RunSummary.objects.filter(status="completed").exists)
    trace = trace_of(requester, run)
    assert spans(trace, "batch")[0]["details"]["rows_by_state"] == {"succeeded": 3}
    assert [span["details"]["reads"] for span in spans(trace, "lookup")] == [3, 1, 1, 1]
    page = open_page(server, builders.person("reader", "auditors", "conversation_readers"))

    page.goto(RUNS)
    page.get_by_label("Tool").fill("ledger.pay_invoice")
    page.locator(".cs-search").get_by_role("button", name="Search").click()
    page.locator(".cs-runs a").click()

    expect(page.locator(".cs-span-batch .cs-span-tool").first).to_be_hidden()
    assert "INV-1" not in page.content()
    page.get_by_role("link", name="Show the conversation").click()
    page.locator(".cs-span-batch > summary").click()
    page.locator(".cs-span-batch .cs-span-tool > summary").nth(1).click()
    expect(page.get_by_text("paid INV-1", exact=True)).to_be_visible()
