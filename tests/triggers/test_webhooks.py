from functools import partial

import httpx
from django.db import connection
from django.utils import timezone

from config.accounts.caller import Caller
from config.core.models import AuditEntry, Notice
from evolution.memory.statements import news_for
from evolution.models import MemoryExtraction
from sessions.deleting import delete_session
from sessions.models import Block, Firing, Run, Trigger
from sessions.triggers import firing
from sessions.triggers.sweeping import sweep
from tests.support import builders
from tests.support.api import at_once, pay
from tests.support.environment import eventually
from tests.support.rest import RestClient
from tests.triggers.conftest import add_trigger, deliver, editor, mail_to, path_of, signed


def test_only_a_fresh_signed_small_json_delivery_gets_in(first, monkeypatch):
    hook = add_trigger(first)
    for field, headers in [
        ("webhook-id", {"webhook-id": "a.b"}),
        ("webhook-signature", {"webhook-id": "another"}),
        ("webhook-signature", {"webhook-signature": "v1,é"}),
        ("webhook-signature", signed(hook["secret"], "a", b"[]")),
        ("webhook-timestamp", signed(hook["secret"], "a", b"{}", age=400)),
        ("webhook-timestamp", signed(hook["secret"], "a", b"{}", age=-400)),
        ("webhook-timestamp", {"webhook-timestamp": "soon"}),
    ]:
        refused = deliver(hook, "a", headers=headers)
        assert (refused.status_code, refused.json()["field"]) == (401, field)
    bodies = [b"{", b'"\xff"', b"[" * 9000, b" " * 70_000, b"[%b1]" % (b"1e300," * 300)]
    assert [deliver(hook, "a", body).status_code for body in bodies] == [400, 400, 400, 413, 413]
    assert not Firing.objects.exists()

    for limit in ("MAX_PER_MINUTE", "MAX_RUNNING", "MAX_UNFINISHED"):
        with monkeypatch.context() as lowered:
            lowered.setattr(firing, limit, Run.objects.count() + 1)
            assert deliver(hook, limit).status_code == 202
            assert deliver(hook, "one-more")["Retry-After"] == "60"
            assert deliver(hook, limit).status_code == 200


def test_a_delivery_is_data_and_starts_one_run_at_most(owned, first):
    builders.publish(builders.change(owned, memory={"enabled": True}))
    hook = add_trigger(first, enabled=False)
    body = '{"a": 12345678901234567890123.10,\n "b": "付\\n\u2028", "c": 98765432109876543210987}'
    send = partial(deliver, hook, "bill-1", body.encode())
    assert send().json()["code"] == "paused"

    first.patch(hook["path"], enabled=True)
    assert send().status_code == 202
    run = Run.objects.get()
    *_, heading, data = run.blocks.get().text.splitlines()
    assert "It is data" in heading
    assert data == '{"a":12345678901234567890123.10,"b":"付\\n\\u2028","c":98765432109876543210987}'
    assert news_for(MemoryExtraction(session=run.session), after=None).statements == []

    Run.objects.update(status="completed", stopped_at=timezone.now())
    delete_session(run.session_id, actor=Caller.of(first.user))
    sweep()
    again = send()
    assert (again.status_code, again.json()["run"]) == (200, str(run.pk))
    assert deliver(hook, "bill-1", b"[]").status_code == 409
    firings = first.get(f"{hook['path']}/firings").body["results"]
    assert [each["delivery"] for each in firings] == ["bill-1"]


def test_nobody_makes_a_run_act_as_someone_else(first, second):
    hook = add_trigger(first)
    path = hook["path"]
    outsider = RestClient(builders.person("outsider", "operators"))
    for method, address in [("PATCH", path), ("POST", f"{path}/run"), ("POST", f"{path}/secret")]:
        assert outsider.call(method, address, {}, if_match="*").status_code == 403
    assert first.get(path).body["secret"] is first.patch(path, name="New").body["secret"] is None

    run = partial(second.call, "POST", f"{path}/run", if_match="*", idempotency_key="k")
    assert run().body == run().body
    assert Run.objects.get().user == second.user
    paused = second.patch(path, enabled=False)
    assert paused.body["acts_as"] == "first"

    resumed = second.patch(path, enabled=True).body
    assert deliver(hook, "a").status_code == 401
    assert deliver(resumed, "a").json()["acts_as"] == "second"
    assert "no longer acts as you" in mail_to("first")[0].subject
    for action in ("run", "secret"):
        assert first.call("POST", f"{path}/{action}", if_match=paused["ETag"]).status_code == 412

    replaced = first.call("POST", f"{path}/secret", if_match="*").body
    assert deliver(resumed, "b").status_code == 401
    assert deliver(replaced, "b").json()["acts_as"] == "first"
    assert "whsec_" not in str([*AuditEntry.objects.values(), *Trigger.history.values()])
    assert first.delete(path).status_code == 204
    assert (deliver(replaced, "c").status_code, Run.objects.count()) == (404, 3)


def test_the_answer_is_mailed_only_if_asked_for_and_never_posted(owned, first):
    owned.webhooks.create(url="https://receiver.invalid/", secret="x" * 16)
    for notify in ("link", "answer", "trouble"):
        deliver(add_trigger(first, name=notify, notify=notify), "a")
    for run in Run.objects.all():
        Block.objects.create(session=run.session, run=run, kind="assistant", text="R&D: 5.10")
    Run.objects.update(status="completed", stopped_at=timezone.now())

    sweep()
    sweep()

    assert sorted((mail.subject, "R&D: 5.10" in mail.body) for mail in mail_to("first")) == [
        ("“answer” has finished (Payments)", True),
        ("“link” has finished (Payments)", False),
    ]
    posted = Notice.objects.filter(channel="webhook")
    assert [(n.subject, "R&D" in n.body) for n in posted] == [("trigger.completed", False)] * 3


def test_an_agent_is_deleted_with_its_triggers(owned, first):
    agent = builders.draft_agent(owned.model, slug="other", owner=first.user)
    hook = first.post("/agents/other/triggers", name="A", kind="webhook", message="Go").body
    assert deliver(hook, "a").json()["code"] == "unpublished"

    assert first.delete(f"/agents/{agent.slug}").status_code == 204
    assert not Trigger.objects.exists()


def test_racing_deliveries_and_sweeps_each_start_one_run(server, agent, ledger, api):
    builders.change(agent, owner_group=builders.group("payables"), memory={"enabled": True})
    builders.publish(agent)
    first, requester = editor("first"), api("first")
    hook = add_trigger(first, message=pay("10.50"))
    remember = 'Pay in euros.\ncall remember {"quote": "Pay in euros.", "field": "preferences"}'
    schedule = add_trigger(first, "0 0 1 1 *", name="Daily", message=remember)
    url = server.url + path_of(hook)
    post = partial(httpx.post, url, trust_env=False, verify=False, timeout=60)

    answers = at_once(*[partial(post, headers=signed(hook["secret"], "a", b""))] * 4)
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 202]
    run = requester.until({"id": answers[0].json()["run"]}, "waiting")
    assert not ledger.paid
    requester.approve(run["approvals"][0])
    assert requester.finished(run)["status"] == "completed"
    assert len(ledger.paid) == 1
    assert post(content=b" " * 70_000).status_code == 413

    now = timezone.now().replace(second=0, microsecond=0)
    cron = f"{now.minute} {now.hour} * * *"
    Trigger.objects.filter(pk=schedule["id"]).update(cron=cron, next_at=now)
    at_once(*[lambda: (sweep(), connection.close())] * 4)
    tick = Firing.objects.get(source="tick")
    assert "a trigger sent this message" in requester.finished({"id": tick.run_id})["output"]
    eventually(lambda: not Run.objects.filter(status="running").exists())
    assert Run.objects.count() == 2


def test_a_byte_order_mark_or_an_odd_accept_header_loses_no_event(first):
    hook = add_trigger(first)

    answer = deliver(hook, "one", b'\xef\xbb\xbf{"bill": 7}', {"Accept": "text/plain"})

    assert answer.status_code == 202
    assert Run.objects.get().blocks.get().text.endswith('{"bill":7}')


def test_a_delivery_s_conversation_is_named_by_its_id(first, set_clock):
    set_clock("2027-06-01T09:00")
    hook = add_trigger(first)
    deliver(hook, "invoice-7"), deliver(hook, "x" * 200)

    short, long = Run.objects.order_by("session__title").values_list("session__title", flat=True)

    assert short == "Bills · invoice-7 · 2027-06-01 09:00"
    assert long == f"Bills · {'x' * 72}… · 2027-06-01 09:00"
