import pytest
from django.contrib.auth import authenticate
from django.contrib.auth.models import Group

from agents import reviews
from agents.checks import is_out_of_reach
from agents.publishing import has_other_people
from agents.rules.sign_off import Signers
from config.accounts.caller import Caller
from config.accounts.models import ServiceAccount
from config.core.console.base import page_of
from config.core.errors import Forbidden
from config.core.models import AuditEntry
from sessions.approvals.inbox.lists import Tab, calls_in
from tests.console.forms import submit
from tests.files.steps import upload
from tests.long_work.test_plans import PLAN
from tests.long_work.test_subagents import hand
from tests.support.api import pay
from tests.support.builders import add_rule, change, group, person, publish

PAYABLES = [("payables", 1)]


def approvers(approval):
    return [(each["group"], each["quorum"]) for each in approval["approvers"]]


def test_its_write_goes_to_its_group_and_follows_a_change_of_group(agent, robot, api, ledger):
    clerk, treasurer = api("clerk", "payables"), api("treasurer", "treasury")
    run = robot.ask(pay(), session="t1")
    [approval] = run["approvals"]
    resume = {"interruptId": approval["id"], "status": "resolved", "payload": {"approved": True}}
    assert approvers(approval) == PAYABLES
    assert "never approve" in robot.approve(approval).json()["detail"]
    assert robot.agui(resume=[resume]).status_code == 403
    assert clerk.approval(approval)["status"] == "pending"

    change(robot.user, approver_group=group("treasury"))

    assert clerk.approve(approval).status_code == 404
    ledger.drops_next_reply = True
    assert treasurer.approve(approval).status_code == 200
    robot.approval_in(approval, "unknown")
    assert robot.record(approval, True).status_code == 403
    change(robot.user, approver_group=group("payables"))
    assert clerk.record(approval, True).status_code == 200
    assert (robot.finished(run)["status"], len(ledger.paid)) == ("completed", 1)


def test_so_do_plans_reviews_and_the_calls_of_sub_agents(agent, robot, api, model, ledger):
    clerk = api("clerk", "payables")
    agent.subagents.create(name="payer", description="Pays", prompt="Pay.", tools=["ledger.pay"])
    add_rule(agent, "after", key="ledger.balance")
    add_rule(agent, "none", ("amount", "lt", 10))
    publish(agent)
    runs = [robot.ask(hand(pay())), robot.ask('call balance {"account": "1001"}')]
    ledger.drops_next_reply = True
    [unknown] = robot.ask(pay(1))["approvals"]
    publish(change(agent, plan_mode=True))
    model.will_call(PLAN)
    runs.append(robot.ask("Pay Acme"))

    assert (unknown["status"], approvers(unknown)) == ("unknown", PAYABLES)
    for run in runs:
        [approval] = run["approvals"]
        assert (approvers(approval), robot.approval(approval)["result"]) == (PAYABLES, None)
        assert (robot.approve(approval).status_code, clerk.approve(approval).status_code) == (
            403,
            200,
        )
        assert robot.finished(run)["status"] == "completed"


def test_so_do_the_rows_of_a_batch(agent, robot, api, model, ledger):
    clerk = api("clerk", "payables")
    file = upload(robot, "due.csv", b"payee,amount\nAcme,1\nGlobex,2\n")
    mapping = {"payee": "payee", "amount": "amount"}
    asked = {"sql": "SELECT * FROM due", "tool": "ledger__pay", "arguments": mapping}
    model.will_call(("call_for_each_row", asked))
    run = robot.ask("Pay these", files=[file])
    path, body = f"/batches/{run['batches'][0]['id']}", {"decision": "approve"}

    assert robot.post(f"{path}/decision", json=body).status_code == 403
    assert robot.post(f"{path}/resume").status_code == 403
    assert clerk.post(f"{path}/decision", json=body).json()["refused"] == []
    assert (robot.finished(run)["status"], len(ledger.paid)) == ("completed", 2)


def test_neither_it_nor_whoever_issued_its_token_counts(agent, robot, api, limited, requester):
    issuer = api(person("issuer", "payables", "publishers", is_superuser=True).username)
    limited("robot", "run", actor=Caller.of(issuer.user))
    assert is_out_of_reach([Signers("payables", 2)])
    add_rule(agent, "before", ("amount", "gt", 500), approvers="payables")
    publish(agent)

    for amount in (100, 1000):
        [approval] = robot.ask(pay(amount))["approvals"]
        assert "You issued a token" in issuer.approve(approval).json()["detail"]
    assert not calls_in(Tab.WAITING, Caller.of(issuer.user))
    [approval] = requester.ask(pay(2000))["approvals"]
    assert robot.approve(approval).status_code == 404

    account, admin = Caller.of(person("robot", "publishers")), Caller.of(issuer.user)
    assert not has_other_people(admin, "publishers")
    change(agent, prompt="Changed")
    for asker, reviewer in ((account, admin), (admin, account)):
        request = reviews.request_publish(agent.pk, actor=asker)
        assert not reviews.may_review(request, reviewer)
        with pytest.raises(Forbidden):
            reviews.approve_request(request.pk, actor=reviewer, compared_with=2)


def test_an_administrator_manages_it_and_it_opens_no_page(administrator, sign_in):
    add, payables = "/admin/accounts/serviceaccount/add/", group("payables")
    assert sign_in("operator", "operators").get(add).status_code == 403
    assert "required" in submit(administrator.get(add), username="robot").text
    submit(administrator.get(add), username="robot", approver_group=payables.pk)
    robot = ServiceAccount.objects.get(username="robot", is_service_account=True)
    assert "Nobody can approve" in administrator.get(page_of(robot)).text
    assert ">robot<" not in administrator.get("/admin/accounts/user/").text

    submit(administrator.get(page_of(robot)), approver_group=group("treasury").pk)

    entry = AuditEntry.objects.filter(action="user.changed").get()
    assert (entry.actor, entry.payload["before"], entry.payload["after"]) == (
        "administrator",
        {"approver_group": "payables"},
        {"approver_group": "treasury"},
    )
    administrator.post(page_of(group("treasury"), "delete"), {"post": "yes"})
    assert Group.objects.filter(name="treasury").exists()
    robot.set_password("a long pass phrase")
    robot.save()
    request = administrator.get("/admin/").wsgi_request
    assert authenticate(request, username="robot", password="a long pass phrase") is None
    assert sign_in("robot").get("/chat/").status_code == 302
