from django.test import Client

from config.core.models import AuditEntry
from sessions.files.uploads import remove_unsent_files
from sessions.models import Block, QueryRows, RejectionCase, Run, Session, ToolCall, UserFile
from tests.files.steps import upload
from tests.memory.conftest import tell, texts
from tests.support import builders
from tests.support.api import pay

SESSION = "/agents/payments/sessions/t1"
CSV = b"payee,amount\nZenith,1\n"


def test_content_goes_and_the_record_stays(remembering, requester, api, model):
    behind = upload(requester, "bill.csv", CSV)
    paid = requester.ask(pay(), session="t1", files=[behind])
    assert requester.delete(SESSION).json()["code"] == "session_busy"
    requester.approve(paid["approvals"][0])
    requester.finished(paid)
    model.will_call(("query_tables", {"sql": "FROM private"}), ("ledger__whoami", {}))
    requester.ask("Look", session="t1", files=[upload(requester, "private.csv", CSV + b"B,2\n")])
    tell(requester, model, "I want euros", session="t1")
    tell(requester, model, "I want tables", session="other")
    assert QueryRows.objects.exists()
    assert api("colleague").delete(SESSION).status_code == 404
    audited = AuditEntry.objects.count()

    assert requester.delete(SESSION).status_code == 204

    gone = Session.objects.get(deleted_at__isnull=False)
    assert (gone.title, gone.blocks.count(), QueryRows.objects.count()) == ("", 0, 0)
    assert [call.tool for call in ToolCall.objects.filter(run__session=gone)] == ["ledger.pay"]
    UserFile.objects.update(created_at="2020-01-01T00:00Z")
    remove_unsent_files()
    assert [str(file.pk) for file in UserFile.objects.all()] == [behind]
    assert texts(requester) == ["I want tables"]
    assert AuditEntry.objects.count() == audited + 1
    assert "private.csv" not in str(list(AuditEntry.objects.values_list("payload")))
    for path in (f"{SESSION}/messages", f"/runs/{paid['id']}", f"/runs/{paid['id']}/events"):
        assert requester.get(path).status_code == 404
    assert requester.delete(SESSION).status_code == 404
    approval = requester.approval(paid["approvals"][0])
    assert approval["status"] == "succeeded"
    assert signed_in(requester).get(f"/approvals/{approval['id']}/").status_code == 200
    assert "equal" in requester.ask(pay(), session="t1")["approvals"][0]["reason"].lower()


def signed_in(api):
    (client := Client()).force_login(api.user, "config.accounts.roles.RoleBackend")
    return client


def test_the_key_is_free_but_no_deleted_run_starts_again(agent, requester, model):
    def with_key():
        body, headers = {"message": "Two", "session": "t1"}, {"Idempotency-Key": "k"}
        return requester.post("/agents/payments/runs", json=body, headers=headers)

    requester.agui("One", message_id="m1")
    with_key()
    requester.delete(SESSION).raise_for_status()

    for _ in ("before the key is used again", "and after"):
        for repeated in (requester.agui("One", message_id="m1"), with_key()):
            assert (repeated.status_code, repeated.json()["code"]) == (409, "session_deleted")
        requester.ask("Anew", session="t1")

    assert [text for role, text in requester.messages("t1") if role == "user"] == ["Anew"] * 2
    assert Run.objects.count() == 4


def test_a_failed_run_cannot_be_continued_afterwards(agent, requester, model):
    model.will_fail(401)
    run = requester.ask("Hello", session="t1")
    requester.delete(SESSION).raise_for_status()

    assert requester.post(f"/runs/{run['id']}/continue").status_code == 404


def test_a_batch_and_its_case_outlive_the_session(agent, requester, model):
    builders.change(builders.tool("ledger.pay"), case_key="payee")
    mapping = {"payee": "payee", "amount": "amount"}
    asked = {"tool": "ledger__pay", "sql": "FROM list", "arguments": mapping}
    model.will_call(("call_for_each_row", asked))
    run = requester.ask("Pay these", session="t1", files=[upload(requester, "list.csv", CSV)])
    [row] = requester.get("/approvals").json()["results"]
    requester.reject(row)
    requester.finished(run)

    requester.delete(SESSION).raise_for_status()

    assert RejectionCase.objects.get().key == "Zenith"
    assert requester.get(f"/batches/{run['batches'][0]['id']}").status_code == 200
    pages, turn = signed_in(requester), ToolCall.objects.get(pk=row["id"]).turn
    for page in ("", f"batch/{turn}/", f"batch/{turn}/csv"):
        assert pages.get(f"/approvals/{page}").status_code == 200
    assert pages.get(f"/approvals/{row['id']}/", follow=True).status_code == 200
    assert not UserFile.objects.exists()


def test_deleting_is_no_way_around_a_cap_on_reads(agent, requester, model):
    agent.caps.create(tool=builders.tool("ledger.whoami"), per_day=1)
    builders.publish(agent)
    requester.ask("call whoami {}", session="t1")
    requester.delete(SESSION).raise_for_status()

    assert ToolCall.objects.get().result == ""
    assert requester.ask("call whoami {}")["calls"][0]["status"] == "denied"


def test_a_sub_agents_session_goes_too(agent, requester, model):
    agent.subagents.create(name="checker", description="Checks.", prompt="You check.")
    builders.publish(agent)
    [pin] = agent.versions.latest("number").snapshot.subagents
    model.will_call((pin.offered_as, {"task": "Check the private matter"}))
    requester.finished(requester.ask("Check", session="t1"))

    requester.delete(SESSION).raise_for_status()

    assert list(Session.objects.values_list("title", flat=True)) == ["", ""]
    assert (Block.objects.count(), ToolCall.objects.count()) == (0, 0)
