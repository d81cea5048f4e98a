import json
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.core.management import CommandError, call_command
from django.db import models, transaction
from django.utils import timezone

from agents.models import EmbeddedVisit, Embedding, EmbeddingHost, ToolRestriction
from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.profile import change_own_details
from config.accounts.sign_in_models import CompanyAccount, SecondFactor
from config.core import audit
from config.core.edits import acting_as
from config.core.errors import Conflict, Forbidden
from config.core.models import AuditEntry, Notice
from evolution.datasets.from_runs import make_case_of_run
from mcp_servers.models import OAuthRecord
from sessions.approvals.notices import tell_people
from sessions.memory.store import lock_profile
from sessions.models import BatchNotice, Block, Session, ToolCall, Trigger
from sessions.outcomes.summaries import summarise_runs
from sessions.privacy import erasing
from sessions.privacy.erasing import erase_person
from sessions.privacy.holdings import HOLDINGS, history_of
from sessions.triggers.editing import save_trigger
from tests.files.steps import upload
from tests.privacy.support import places_holding, signed_in, unzipped
from tests.support import builders
from tests.support.api import pay
from tests.support.builders import TRUSTED
from tests.support.business import add_kind, grant
from tests.support.writes import add_run, add_write

NAMES = ("zquill", "Zenobia", "Quillfeather", "zq@new.example", "zq@old.example")
MARKERS = (
    *("MARKSAID", "MARKPAID", "MARKREJECTED", "MARKWAITING", "MARKROW", "MARKFILE", "MARKKEY"),
    *("MARKTHUMB", "MARKMEMORY", "MARKTRIGGER", "MARKGRANT", "MARKBROWSER", "MARKPRACTICE"),
    *("MARKREASON", "MARKTOKEN", "MARKSUBJECT", "Pacific/Chatham"),
    *("MARKACCESS", "MARKEARLIER"),
)


def command(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


def use_richly(agent, model, api):
    """As a requester, an approver, an editor and a publisher."""
    person = builders.person("zquill", "operators", "publishers", email="zq@old.example")
    details = {"first_name": "Zenobia", "last_name": "Quillfeather", "email": "zq@new.example"}
    change_own_details(person, **details, time_zone="Pacific/Chatham")
    builders.person("approver", email="approver@example.com")
    she, approver, other = api("zquill", "treasury"), api("approver", "treasury"), api("other")
    pay_tool = builders.tool("ledger.pay")
    builders.change(pay_tool, business_key=["payee"], case_key="payee")
    with acting_as("zquill"):
        builders.change(agent, owner=person)
    builders.add_rule(agent, "before", ("amount", "gt", 500), approvers="treasury")
    builders.add_rule(agent, "none", ("amount", "lte", 500))
    agent.caps.create(tool=pay_tool, field="amount", per_day=2000)
    builders.publish(agent)
    agent.versions.update(published_by="zquill")

    said = she.ask("I am Zenobia. MARKSAID", session="MARKKEY")
    she.post(f"/runs/{said['id']}/feedback", json={"liked": False, "reason": "MARKTHUMB"})
    she.ask(pay(400, "MARKPAID"))
    rejected = she.ask(pay(600, "MARKREJECTED"))
    for notice in BatchNotice.objects.all():
        tell_people(notice)
    approver.reject(rejected["approvals"][0], "MARKREASON")
    she.finished(rejected)
    by_row = {"sql": "SELECT * FROM markfile", "arguments": {"payee": "payee", "amount": "amount"}}
    model.will_call(("call_for_each_row", {"tool": "ledger__pay", **by_row}))
    batch = she.ask("Pay", files=[upload(she, "MARKFILE.csv", b"payee,amount\nMARKROW,550\n")])
    approver.approve({"id": ToolCall.objects.get(batch__isnull=False).pk}).raise_for_status()
    she.finished(batch)
    she.ask(pay(700, "MARKWAITING"))
    theirs = other.ask(pay(900, "Globex"), session="theirs")
    she.reject(theirs["approvals"][0], "Not this month")
    other.finished(theirs)

    summarise_runs()
    make_case_of_run(agent, said["id"], actor=TRUSTED)
    entry = {"field": "role", "text": "MARKMEMORY", "origin": "corrected"}
    with transaction.atomic():
        lock_profile(person.pk, agent.pk).entries.create(**entry)
    trigger = Trigger(agent=agent, name="Bills", kind="webhook", message="MARKTRIGGER")
    save_trigger(trigger, actor=Caller.of(person))
    draft = {"finding": "MARKPRACTICE", "for_requesters": "", "for_approvers": ""}
    evidence = [[rejected["approvals"][0]["id"]]]
    agent.practices.create(kind="one_round", tools=[], evidence=evidence, draft=draft)
    grant(add_kind(), person)
    person.tokens.update(name="MARKTOKEN")
    OAuthRecord.objects.create(key="1", server_name="ledger", user=person, value="MARKGRANT")
    AccessAttempt.objects.create(
        username="ZQuill", user_agent="MARKBROWSER", failures_since_start=1
    )
    identity = {"issuer": "https://idp.example", "seen_at": timezone.now()}
    person.company_accounts.create(subject="MARKSUBJECT", claimed_name="zquill", **identity)
    CompanyAccount.objects.create(subject="2", claimed_name="zq@old.example", **identity)
    SecondFactor.objects.create(user=person, secret="MARKGRANT")
    person.budgets.create(name="For Zenobia", scope="user", amount=5)
    person.runs.update(budget_warning="The budget “For Zenobia” ($5.00 a month) is 80% used.")
    ToolRestriction.objects.create(tool=builders.tool("ledger.balance")).people.add(person)
    asked = person.access_requests.create(agent=agent, title="Payments", reason="MARKACCESS")
    audit.record("access.requested", asked, actor="zquill", details={"reason": asked.reason})
    Block.objects.filter(run=said["id"], kind="user").update(
        data={"earlier": [{"role": "user", "text": "MARKEARLIER"}]}
    )
    host = EmbeddingHost.objects.create(name="erp")
    visit = {"host": host, "user": person, "expires_at": timezone.now()}
    embedding = Embedding.objects.create(agent=agent, host=host)
    EmbeddedVisit.objects.create(embedding=embedding, time_zone="Pacific/Chatham", **visit)
    return person, other, approver


def test_a_richly_used_account_is_exported_whole_and_then_erased_everywhere(
    agent, model, ledger, api, settings
):
    settings.EMAIL_HOST = "127.0.0.1"
    person, other, approver = use_richly(agent, model, api)
    planted = {place.rpartition(": ")[2] for place in places_holding(*NAMES, *MARKERS)}
    assert planted == {*NAMES, *MARKERS}
    assert Notice.objects.exists()

    files = unzipped(signed_in(person).post("/accounts/profile/export/"))
    text = b"".join(files.values()).decode()
    not_exported = {"MARKGRANT", "MARKPRACTICE"}  # A secret, and a draft about many people.
    assert {each for each in (*NAMES, *MARKERS) if each not in text} == not_exported
    assert "Globex" not in text
    assert person.tokens.get().digest not in text
    assert [json.loads(data) for name, data in files.items() if name.endswith(".json")]
    assert b"payee,amount\nMARKROW,550\n" in files.values()

    assert "Erased." in command("erase_person", "zquill", "--yes")

    assert places_holding(*NAMES, *MARKERS) == set()
    assert "The audit chain is whole" in command("verify_audit")
    pseudonym = f"(erased {person.pk})"
    assert other.messages("theirs")[0] == ("user", pay(900, "Globex"))
    theirs = ToolCall.objects.get(requester__username="other")
    assert theirs.arguments == {"payee": "Globex", "amount": 900}
    assert (theirs.signatures.get().user.username, theirs.signatures.get().reason) == (
        pseudonym,
        "Not this month",
    )
    assert AuditEntry.objects.filter(action="call.requested", actor=pseudonym).count() == 4

    again = other.ask(pay(400, "MARKPAID"))
    assert "has already been made" in again["approvals"][0]["reason"]
    over_the_cap = other.ask(pay(1051, "Initech"))  # 950 of 2,000 were theirs.
    assert over_the_cap["calls"][0]["status"] == "denied"
    assert len(ledger.payments) == 2

    administrator = signed_in(builders.person("root", is_superuser=True))
    pages = ["/admin/agent_sessions/write/", "/admin/core/auditentry/"]
    pages += [f"/admin/accounts/user/{person.pk}/{page}/" for page in ("change", "history", "data")]
    pages += [f"/admin/agents/agent/{agent.pk}/{page}/" for page in ("history", "practices")]
    for call in ToolCall.objects.filter(requester=person, is_write=True):
        pages.append(f"/admin/agent_sessions/write/{call.pk}/")
        pages.append(f"/admin/agent_sessions/runsummary/{call.run_id}/")
        if call.asked_at:
            assert approver.get(f"/approvals/{call.pk}").status_code == 200
            assert signed_in(approver.user).get(f"/approvals/batch/{call.turn}/").status_code == 200
    assert {page: administrator.get(page).status_code for page in pages} == dict.fromkeys(
        pages, 200
    )


def undeclared_links():
    declared = {(holding.model, holding.link) for holding in HOLDINGS}
    declared |= {(history_of(model), link) for model, link in declared}
    for relation in User._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ManyToOneRel):
            model, link = relation.field.model, relation.field.name
            # Who made an edit stays under the pseudonym, and is exported from the audit log.
            if link != "history_user" and (model, link) not in declared:
                yield f"{model._meta.label}.{link}"


def test_every_link_to_a_person_is_declared_for_export_and_erasure():
    assert list(undeclared_links()) == []


@pytest.mark.parametrize("state", ["sending", "unknown"])
def test_a_write_in_doubt_refuses_the_erasure_but_not_the_deactivation(agent, state):
    call = add_write(add_run(agent), state=state)

    with pytest.raises(Conflict, match=str(call.pk)):
        erase_person(call.requester, actor=TRUSTED)

    assert not User.objects.get(username="requester").is_active
    assert ToolCall.objects.get().arguments == {"payee": "Acme"}


def test_the_console_asks_for_the_username_and_only_an_administrator_is_let_in(agent):
    person, root = add_run(agent).user, builders.person("root", is_superuser=True)
    page, console = f"/admin/accounts/user/{person.pk}/data/", signed_in(root)
    auditor = builders.person("auditor", "auditors")
    assert signed_in(auditor).post(page, {"export": ""}).status_code == 403
    with pytest.raises(Forbidden):
        erase_person(person, actor=Caller.of(auditor))
    with pytest.raises(Conflict, match="yourself"):
        erase_person(root, actor=Caller.of(root))
    with pytest.raises(CommandError, match="last administrator"):
        command("erase_person", "root", "--yes")
    with pytest.raises(CommandError, match="Add --yes"):
        command("erase_person", "requester")
    assert console.post(page, {"username": "root"}).status_code == 409
    assert not Session.objects.get().deleted_at

    assert "has been erased" in console.post(page, {"username": "requester"}, follow=True).text
    assert AuditEntry.objects.get(action="person.erased").actor == "root"


def test_an_export_is_audited_limited_and_holds_back_what_is_under_review(agent, tmp_path):
    run = add_run(agent, status="waiting")
    waits = {"asked_at": timezone.now(), "mode": "after", "result": "HELD"}
    add_write(run, review="pending", **waits)
    add_write(run, review="withheld", **waits)
    root = signed_in(builders.person("root", is_superuser=True))

    files = unzipped(root.post(f"/admin/accounts/user/{run.user_id}/data/", {"export": ""}))
    assert len(json.loads(files["records/calls.json"])) == 2
    assert b"HELD" not in b"".join(files.values())

    command("export_person", "requester", tmp_path / "all.zip")
    with pytest.raises(CommandError, match="exists"):
        command("export_person", "requester", tmp_path / "all.zip")
    own = signed_in(run.user)
    answers = [own.post("/accounts/profile/export/") for _ in range(4)]
    assert [unzipped(each).keys() >= files.keys() for each in answers[:3]] == [True] * 3
    assert answers[3].status_code == 302
    actors = AuditEntry.objects.filter(action="person.exported").values_list("actor", flat=True)
    assert list(actors) == [*["requester"] * 3, "(command export_person)", "root"]


def test_an_interrupted_erasure_is_finished_by_repeating_it(agent, monkeypatch):
    call = add_write(add_run(agent, "zquill"), state="failed", result="MARKPAID was refused")
    audit.record("call.failed", call, actor="zquill", details={"result": call.result})
    with monkeypatch.context() as patch:
        patch.setattr(erasing.traces, "erase_sign_ins", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erase_person(call.requester, actor=TRUSTED)
    audit.verify_chain()

    erase_person(call.requester, actor=TRUSTED)

    assert places_holding("zquill", "MARKPAID") == set()
    assert ToolCall.objects.exclude(ToolCall.NEVER_LEFT).get() == call
    audit.verify_chain()


def test_a_person_named_like_a_payee_takes_nothing_out_of_the_record_of_others(agent):
    details = {"arguments": {"payee": "Acme"}, "result": "Paid Acme", "reason": "Shell Ltd is fine"}
    audit.record("call.succeeded", add_write(add_run(agent)), actor="requester", details=details)

    erase_person(builders.person("Acme", first_name="Shell", last_name="Ltd"), actor=TRUSTED)

    assert AuditEntry.objects.get(action="call.succeeded").payload.items() >= details.items()
    assert ToolCall.objects.get().arguments == {"payee": "Acme"}


def test_an_address_that_another_account_has_reaches_nothing_of_theirs(db):
    address = "payables@example.com"
    other, leaver = builders.person(address), builders.person("zquill", email=address)
    audit.record("user.changed", other, actor="root", details={"after": {"email": address}})
    due = {"subject": "Approve", "body": "A payment waits", "due_at": timezone.now()}
    notice = Notice.objects.create(key="1", channel="email", address=address, **due)
    AccessAttempt.objects.create(
        username=address.upper(), user_agent="THEIRBROWSER", failures_since_start=1
    )

    files = unzipped(signed_in(leaver).post("/accounts/profile/export/"))
    erase_person(leaver, actor=TRUSTED)

    assert b"THEIRBROWSER" not in b"".join(files.values())
    assert "records/e-mails.json" not in files
    assert (Notice.objects.get(), AccessAttempt.objects.count()) == (notice, 1)
    entry = AuditEntry.objects.get(action="user.changed", actor="root")
    assert entry.payload == {"subject": address, "after": {"email": address}}
    assert places_holding("zquill") == set()


def test_tampering_shows_before_and_after_an_erasure_and_so_does_a_faked_one(agent):
    for name in ("zquill", "other", "altered"):
        audit.record("agent.tried", agent, actor=name, details={"note": "as written"})
    erase_person(builders.person("zquill"), actor=TRUSTED)
    erased, other, altered = AuditEntry.objects.filter(action="agent.tried").order_by("number")
    assert (erased.actor.startswith("(erased"), erased.salt) == (True, "")
    like_an_erasure = {"salt": "", "erased_by": erased.erased_by, "actor": erased.actor}

    for entry, edit in [
        (other, {"actor": "nobody"}),
        (other, like_an_erasure),
        (other, like_an_erasure | {"erasure_seal": erased.erasure_seal}),
        (erased, {"actor": "other"}),
        (erased, {"payload": None}),
        (erased, {"erased_by": None}),
    ]:
        with transaction.atomic():
            AuditEntry.objects.filter(pk=entry.pk).update(**edit)
            with pytest.raises(audit.BrokenChain, match=f"Entry {entry.number} was altered"):
                audit.verify_chain()
            transaction.set_rollback(True)
    audit.verify_chain()

    AuditEntry.objects.filter(pk=altered.pk).update(payload={"note": "forged"})
    erase_person(builders.person("altered"), actor=TRUSTED)
    with pytest.raises(audit.BrokenChain, match=f"Entry {altered.number} was altered"):
        audit.verify_chain()
