import json
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone

from agents.alerts import raise_alert
from agents.models import Alert, Webhook
from config.accounts.caller import Caller
from config.accounts.tokens import issue_token
from config.core.breakers import OPENS_AFTER_FAILURES, count_failure, count_success
from config.core.console.base import page_of
from config.core.models import AuditEntry, Notice
from sessions.models import RunSummary
from sessions.monitoring.watching import watch
from sessions.outcomes.summaries import summarise_runs
from tests.monitoring.runs import ran
from tests.support import builders
from tests.support.environment import eventually
from tests.support.receivers import WebhookReceiver, mail_server
from tests.support.writes import add_run

SECRET = "a-secret-of-the-receiver"
HOOK = {"url": "https://hooks.invalid/s3cret-path", "secret": SECRET}


def look():
    summarise_runs()
    watch()
    return list(Alert.objects.filter(closed_at=None).values_list("kind", flat=True))


def let_pass(**time):
    def earlier(*fields):
        return {field: F(field) - timedelta(**time) for field in fields}

    Alert.objects.update(**earlier("raised_at", "seen_at", "closed_at"))
    RunSummary.objects.update(**earlier("ended_at"))


def open_circuit():
    for _run in range(OPENS_AFTER_FAILURES):
        count_failure("model:main", "The request was: pay Acme")


def events():
    return list(Notice.objects.order_by("pk").values_list("subject", flat=True))


@pytest.fixture
def with_baseline(payments):
    for _run in range(110):
        ran(payments, at=timezone.now() - timedelta(hours=5), call="succeeded")
    return payments


@pytest.mark.parametrize(
    ("kind", "how"), [("errors", {"status": "failed"}), ("tool_failures", {"call": "failed"})]
)
def test_drift_takes_several_people_and_closes_by_itself(with_baseline, operator, kind, how):
    agent = with_baseline
    agent.webhooks.create(**HOOK)
    for _run in range(20):
        ran(agent, "noisy", **how)
    assert look() == []

    for user in ("one", "two"):
        ran(agent, user, **how)
    assert look() == look() == [kind]
    alert = Alert.objects.get()
    for path in ("/admin/", page_of(agent), page_of(alert)):
        assert "22 of 22" in operator.get(path).text
    assert "0% of 110 failed" in alert.evidence[2]

    let_pass(minutes=11)
    assert look() == []
    assert events() == [f"alert.{kind}", "alert.closed"]


def test_a_circuit_that_flaps_is_one_incident(payments):
    Webhook.objects.create(**HOOK)
    payments.webhooks.create(url="https://other.invalid/", secret=SECRET)
    for _flap in range(4):
        open_circuit()
        assert look() == ["circuit"]
        count_success("model:main")
        let_pass(minutes=8)
        assert look() == ["circuit"]
    let_pass(minutes=3)
    assert look() == []
    open_circuit()
    look()

    assert events() == ["alert.circuit", "alert.closed", "alert.circuit"]
    assert not Notice.objects.filter(body__contains="Acme")


def test_one_closed_by_a_person_stays_quiet_for_a_day(payments, operator, publisher):
    open_circuit()
    look()
    close = page_of(alert := Alert.objects.get(), "close")
    assert operator.post(close).status_code == 403
    assert "at most 500" in publisher.post(close, {"note": "x" * 501}).text

    page = publisher.post(close, {"note": "Known\0 <outage>"}, follow=True)
    publisher.post(close, {"note": "Again"})

    assert "&lt;outage&gt;" in page.text
    assert AuditEntry.objects.get(action="alert.closed").actor == "publisher"
    for _look in range(3):
        let_pass(minutes=8)
        assert look() == []
    Alert.objects.update(closed_at=timezone.now() - timedelta(hours=25))
    assert look() == ["circuit"]
    listed = publisher.get("/admin/agents/alert/?state=open").text
    assert (page_of(Alert.objects.first()) in listed, page_of(alert) in listed) == (True, False)


@pytest.mark.parametrize("cause", ["job", "lease", "summary"])
def test_the_console_tells_of_stuck_work_with_no_worker(payments, operator, cause):
    long_ago = timezone.now() - timedelta(minutes=6)
    assert "is stuck" not in operator.get("/admin/").text
    if cause == "job":
        Notice.objects.create(key="k", channel="email", address="a@example.com", due_at=long_ago)
    elif cause == "lease":
        add_run(payments, status="running", lease_expires_at=long_ago)
    else:
        ran(payments, at=long_ago)

    for path in ("/admin/", "/admin/dashboard/"):
        assert "Background work is stuck" in operator.get(path).text
    watch()
    assert Alert.objects.get().kind == "stuck_jobs"
    assert operator.get("/admin/").text.count("Background work is stuck") == 1


def test_only_a_job_that_used_up_its_retries_is_alerted(db):
    ended = {"channel": "email", "address": "a@example.com", "state": "failed", "due_at": None}
    Notice.objects.create(key="refused", attempts=1, **ended)
    assert look() == []
    Notice.objects.create(key="given up", attempts=7, **ended)
    assert look() == ["failed_jobs"]


def test_a_rollback_stays_open_until_a_newer_version(payments):
    raise_alert("release/1/rollback", "rollback", "Rolled back", [], agent=payments)
    Alert.objects.update(seen_at=timezone.now() - timedelta(days=1))
    assert look() == ["rollback"]
    builders.publish(builders.change(payments, prompt="Mended."))
    assert look() == []


def test_rest_lists_and_closes(payments, operator):
    def client_of(user):
        token = issue_token(user, actor=Caller.of(user))
        return Client(headers={"Authorization": f"Bearer {token}"})

    raise_alert("x", "rollback", "Rolled back", ["Because."], agent=payments)
    owner, auditor = client_of(operator.user), client_of(builders.person("auditor", "auditors"))
    [alert] = auditor.get("/api/v1/alerts?state=open").json()["results"]
    assert (alert["agent"], alert["evidence"]) == ("payments", ["Because."])
    assert auditor.get("/api/v1/alerts?state=x").status_code == 400
    assert client_of(builders.person("requester")).get("/api/v1/alerts").status_code == 403

    close = f"/api/v1/alerts/{alert['id']}/close"
    assert auditor.post(close, {}, "application/json").status_code == 403
    closed = owner.post(close, {"note": "Seen"}, "application/json").json()
    assert (closed["state"], closed["closed_by"], closed["note"]) == ("closed", "operator", "Seen")
    assert auditor.get("/api/v1/alerts?state=open").json()["results"] == []


def test_integrators_keep_the_sites_webhooks_and_no_agents(payments, integrator, operator):
    of_agent, add = payments.webhooks.create(**HOOK), "/admin/agents/webhook/add/"
    form = {**HOOK, "enabled": "on", "revision": 0}
    assert operator.post(add, form).status_code == 403

    saved = integrator.post(add, form, follow=True)
    listed = integrator.post(page_of(Webhook.objects.get(agent=None), "test"), follow=True)

    assert "All alerts → hooks.invalid" in listed.text
    assert "s3cret" not in saved.text + listed.text
    assert json.loads(Notice.objects.get().body)["agent"] is None
    assert integrator.post(page_of(of_agent, "test")).status_code == 404


def test_an_outage_reaches_people_and_webhooks_by_itself(agent, model, api, jobs):
    builders.person("publisher", "publishers", email="publisher@company.example")
    builders.person("auditor", "auditors", email="auditor@company.example")
    with mail_server() as mail, WebhookReceiver() as own, WebhookReceiver() as site:
        agent.webhooks.create(url=own.url, secret=SECRET)
        Webhook.objects.create(url=site.url, secret=SECRET)
        model.will_fail(401, times=20)
        for number in range(8):
            assert api(f"user{number}").ask("Hello")["status"] == "failed"

        [body] = eventually(lambda: own.events("alert.errors"), timeout=60)
        eventually(lambda: site.events("alert.errors") and site.events("alert.circuit") and mail)

    assert (body["agent"], body["title"]) == ("payments", "Runs of Payments are failing")
    assert own.events("alert.circuit") == []
    [message] = mail
    assert (message["To"], message["Subject"]) == ("publisher@company.example", body["title"])
    assert body["evidence"][0] in message.get_content()
