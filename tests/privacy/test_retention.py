from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from config.accounts.caller import Caller
from config.celery import app
from config.core.models import AuditEntry
from sessions.files.uploads import upload_file
from sessions.models import Session, ToolCall, UserFile
from sessions.privacy import retention
from sessions.privacy.retention import retention_days, set_retention
from sessions.tasks import sweep_retention
from tests.privacy.support import places_holding, signed_in
from tests.support import builders
from tests.support.writes import add_run, add_write


def idle_run(agent, days=40, **fields):
    then = timezone.now() - timedelta(days)
    run = add_run(agent, **{"stopped_at": then} | fields)
    Session.objects.filter(pk=run.session_id).update(updated_at=then)
    return run


def remaining():
    return set(Session.objects.filter(deleted_at=None, parent=None).values_list("pk", flat=True))


def test_idle_conversations_go_in_batches_and_those_in_use_and_the_register_stay(
    agent, monkeypatch
):
    oldest, old = idle_run(agent, 50), idle_run(agent)
    oldest.blocks.create(session=oldest.session, kind="user", text="MARKSAID")
    oldest.steps.create(kind="tool", name="MARKSAID", succeeded=True, started_at=timezone.now())
    agent.eval_cases.create(data={"input": "MARKSAID"}, source_run=oldest)
    file = upload_file([SimpleUploadedFile("a.txt", b"Words")], actor=Caller.of(oldest.user))
    file.sessions.add(oldest.session)
    write = add_write(old, fingerprint="f", business_key="k")
    in_use = [idle_run(agent, 29), idle_run(agent, stopped_at=timezone.now())]
    in_use += [idle_run(agent, status=status) for status in ("waiting", "running")]
    in_use += [in_doubt := idle_run(agent), delegating := idle_run(agent)]
    add_write(in_doubt, state="unknown")
    below = idle_run(agent, root=delegating, parent=delegating)
    Session.objects.filter(pk=below.session_id).update(parent=delegating.session_id)
    add_write(below, state="unknown")
    kept = {run.session_id for run in in_use}
    monkeypatch.setattr(retention, "SESSIONS_PER_SWEEP", 1)

    assert sweep_retention.name in [each["task"] for each in app.conf.beat_schedule.values()]
    sweep_retention()
    assert len(remaining()) == 8

    set_retention(agent, 30, actor=builders.TRUSTED, confirmed=True)
    sweep_retention()
    assert remaining() == {*kept, old.session_id}
    sweep_retention()
    sweep_retention()
    assert remaining() == kept

    assert (places_holding("MARKSAID"), UserFile.objects.count()) == (set(), 0)
    stored = ToolCall.objects.values_list("arguments", "fingerprint", "business_key")
    assert stored.get(pk=write.pk) == ({"payee": "Acme"}, "f", "k")
    assert AuditEntry.objects.filter(action="session.expired", actor="(system)").count() == 2


def test_shortening_says_how_much_will_go_and_asks_first_and_users_are_told(agent):
    run, page = idle_run(agent), f"/admin/agents/agent/{agent.pk}/behaviour/retention/"
    publisher = signed_in(builders.person("publisher", "publishers"))
    owner = builders.change(agent, owner=builders.person("owner", "operators")).owner
    assert signed_in(owner).post(page, {"days": 30, "confirmed": 30}).status_code == 403
    assert "greater than or equal to 1" in publisher.post(page, {"days": 0}).text

    assert "1 conversation has been idle" in publisher.post(page, {"days": 30}).text
    publisher.post(page, {"days": 3, "confirmed": 30})
    assert retention_days(agent.pk) is None
    publisher.post(page, {"days": 30, "confirmed": 30})
    publisher.post(page, {"days": 60})

    edit = AuditEntry.objects.get(action="retention.changed")
    assert (edit.actor, edit.payload["after"]) == ("publisher", {"days": 60})
    user = signed_in(run.user)
    for path in ("/chat/payments/", f"/chat/payments/{run.session_id}/", "/accounts/profile/"):
        assert "removed after 60 days without use" in user.get(path).text
    publisher.post(page, {"days": ""})
    assert "without use" not in user.get("/chat/payments/").text
