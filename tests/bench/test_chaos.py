"""A cluster under load, while each of its parts crashes in turn. README.md has the full form."""

import itertools
import json
import os
import time
from collections import Counter

import psutil
import pytest

from config.core.jobs import job_models
from tests.bench.crowd import APPROVERS, Crowd, UnhurriedModel, furnish
from tests.support.cluster import approvers_of, running_cluster
from tests.support.environment import eventually
from tests.support.receivers import mail_server

USERS = int(os.environ.get("TEST_CHAOS_USERS", "30"))
SECONDS = int(os.environ.get("TEST_CHAOS_SECONDS", "20"))
CALM_SECONDS = max(2.5, SECONDS / 50)


def faults_of(cluster):
    def replace_gently():
        cluster.web[0].process.terminate()
        assert cluster.web[0].process.wait(90) == 0
        cluster.web[0].start()

    return {
        "web 1 killed": cluster.web[0].restart,
        "worker 1 killed": cluster.workers[0].restart,
        "web 2 killed": cluster.web[1].restart,
        "worker 2 killed": cluster.workers[1].restart,
        "beat killed": cluster.beat.restart,
        "web 1 drained": replace_gently,
        "PostgreSQL crashed": cluster.crash_postgres,
        "Redis emptied": cluster.crash_redis,
    }


def strike(cluster):
    """Whole rounds, so that the processes which must outlive the last outages are not new ones."""
    struck, end = Counter(), time.monotonic() + SECONDS
    faults = faults_of(cluster)
    for name in itertools.cycle(faults):
        time.sleep(CALM_SECONDS)
        if time.monotonic() > end and struck.total() % len(faults) == 0:
            break
        faults[name]()
        struck[name] += 1
    return struck


def jobs_in(database):
    """How many of each (table, state, whether it took more than one attempt)."""
    selects = (
        f"SELECT '{model.__name__}', state, attempts > 1 FROM {model._meta.db_table} "
        # Not the reminders that are planned for tomorrow.
        "WHERE NOT (state = 'pending' AND attempts = 0 AND due_at > now() + interval '1 hour')"
        for model in job_models()
    )
    return Counter(database.run(" UNION ALL ".join(selects)))


def check_messages(database, turns):
    stored = database.run("SELECT run_id::text, text FROM ac_agent_block WHERE kind = 'user'")
    assert sorted(stored) == sorted((turn.run_id, turn.text) for turn in turns)


def check_payments(ledger, turns):
    paid = Counter(payment.payee for payment in ledger.payments)
    assert set(paid.values()) == {1}
    assert set(paid) <= {turn.name for turn in turns if turn.kind == "paid"}
    assert {tuple(approvers_of(payment)) for payment in ledger.payments} == {tuple(APPROVERS)}


def check_ending(turn, run, was_paid):
    ending = run["status"], *(call["status"] for call in run["calls"])
    allowed = {
        "chat": [("completed",)],
        "cancel": [("cancelled",), ("completed",)],
        "read": [("completed", "succeeded")],
        "rejected": [("completed", "rejected")],
        "half signed": [("waiting", "pending")],
        "paid": [("waiting", "unknown"), *[("completed", "succeeded")] * was_paid],
    }
    assert ending in allowed[turn.kind], (turn, run)
    if run["status"] == "completed" and turn.kind != "rejected":
        assert turn.name in run["output"]


def settle_unknown_calls(cluster, crowd, waiting, paid):
    """As an approver would, after a look at the ledger."""
    overdue = (
        "SELECT 1 FROM agent_sessions_toolcall WHERE state = 'unknown' AND send_deadline > now()"
    )
    eventually(lambda: not cluster.database.run(overdue), timeout=60)
    for turn, run in waiting:
        outcome = {"happened": turn.name in paid, "note": "Checked in the ledger"}
        path = f"/approvals/{run['approvals'][0]['id']}/outcome"
        crowd.call(APPROVERS[0], "POST", path, json=outcome)
        assert crowd.settled(turn)["status"] == "completed"


@pytest.mark.long
@pytest.mark.timeout(900 + 3 * SECONDS)
def test_a_cluster_loses_and_repeats_nothing_whatever_crashes(ledger, tmp_path):
    ledger.seconds_to_answer = 0.5
    with UnhurriedModel() as model, mail_server() as mail, running_cluster(tmp_path) as cluster:
        arguments = model.api_base, ledger.url, USERS
        code = f"from {furnish.__module__} import furnish; furnish{arguments!r}"
        tokens = json.loads(cluster.manage("shell", "--no-imports", "--command", code))
        began = time.monotonic()
        with Crowd([server.url for server in cluster.web], tokens) as crowd:
            struck = strike(cluster)
            seconds, load = time.monotonic() - began, psutil.getloadavg()
        assert crowd.errors == []

        check_messages(cluster.database, crowd.turns)
        paid = {payment.payee for payment in ledger.payments}
        ended = [(turn, crowd.settled(turn)) for turn in crowd.turns]
        for turn, run in ended:
            check_ending(turn, run, turn.name in paid)
        unknown = [(t, run) for t, run in ended if (t.kind, run["status"]) == ("paid", "waiting")]
        settle_unknown_calls(cluster, crowd, unknown, paid)
        check_payments(ledger, crowd.turns)

        try:
            eventually(lambda: {row[1] for row in jobs_in(cluster.database)} == {"done"}, 180)
        finally:
            print(jobs := jobs_in(cluster.database))
        assert {"CompactTask", "Notice", "Revision"} <= {row[0] for row in jobs}
        assert mail
        # Those that lived through the last outages hear each other, and take jobs, again.
        [group] = eventually(lambda: cluster.redis.pubsub_channels("*__group__processes"))
        eventually(lambda: cluster.redis.pubsub_numsub(group) == [(group, len(cluster.web))])
        assert all(each.process.poll() is None for each in (*cluster.workers, cluster.beat))
        cluster.manage("verify_audit")

    print(f"{USERS} users for {seconds:.0f} s, load {load[0]:.1f} (5 minutes: {load[1]:.1f})")
    print(f"Faults: {dict(struck)}\nRequests repeated: {dict(crowd.repeats)}")
    print(f"{len(ended)} messages: {dict(Counter(run['status'] for _turn, run in ended))}")
    unpaid = sum(turn.name not in paid for turn, _run in unknown)
    print(f"{len(paid)} payments; {len(unknown)} unknown, {unpaid} of them not paid")
    print(f"{jobs.total()} jobs, {sum(n for row, n in jobs.items() if row[2])} tried again")
