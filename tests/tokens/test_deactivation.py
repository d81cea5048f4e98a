import httpx
import pytest

from config.accounts.links import Purpose, create_link
from config.accounts.models import User
from config.core.console.base import page_of
from config.core.models import AuditEntry
from sessions.models import Trigger
from tests.console.forms import fields_of
from tests.support.api import pay
from tests.support.builders import TRUSTED, add_rule, change, publish


def in_the_console(server, administrator, user):
    """Through the server itself, which then needs no broadcast from this process."""
    page = administrator.get(page_of(user))
    form = {name: value for name, value in fields_of(page).items() if name != "is_active"}
    cookies = {name: morsel.value for name, morsel in administrator.cookies.items()}
    answer = httpx.post(server.url + page_of(user), data=form, cookies=cookies, trust_env=False)
    assert answer.status_code == 302


def test_all_that_a_person_had_ends_and_stays_ended(
    agent, server, api, administrator, sign_in, ledger, requester
):
    leaver, second, _third = (api(name, "treasury") for name in ("leaver", "second", "third"))
    add_rule(agent, "before", ("amount", "gt", 500), approvers="treasury", quorum=2)
    publish(agent)
    [signed] = requester.ask(pay(1000))["approvals"]
    leaver.approve(signed)
    waiting = leaver.ask(pay())
    ledger.answering.clear()
    running = leaver.ask('call balance {"account": "1001"}', wait=False)
    trigger = agent.triggers.create(name="On an invoice", kind="webhook", acts_as=leaver.user)
    link, browser = create_link(leaver.user, Purpose.SIGN_IN, actor=TRUSTED), sign_in("leaver")
    cookies = {name: morsel.value for name, morsel in browser.cookies.items()}

    with (
        httpx.stream(
            "GET", f"{server.url}/approvals/changes", cookies=cookies, timeout=10, trust_env=False
        ) as inbox,
        leaver.events(running) as events,
    ):
        assert (inbox.status_code, events.status_code) == (200, 200)
        in_the_console(server, administrator, leaver.user)
        inbox.read(), events.read()
    change(leaver.user, is_active=True)

    entry = AuditEntry.objects.get(action="user.deactivated")
    assert entry.actor == "administrator"
    ended = {"tokens": 1, "links": 1, "runs": 2, "triggers": 1, "signatures": 1}
    assert ended.items() <= entry.payload["ended"].items()
    assert leaver.get("/approvals").status_code == 401
    assert (browser.get("/chat/").status_code, browser.get(link).status_code) == (302, 404)
    assert not Trigger.objects.get(pk=trigger.pk).enabled
    back = api("leaver")
    assert [back.run(run)["status"] for run in (waiting, running)] == ["cancelled"] * 2
    assert back.approval(waiting["approvals"][0])["status"] == "withdrawn"
    assert second.approve(signed).json()["status"] == "pending"
    assert sign_in("leaver").get("/chat/").status_code == 200
    assert ledger.paid == []


@pytest.mark.parametrize(
    "deactivate",
    [
        lambda user: change(user, is_active=False),
        lambda user: User.objects.filter(pk=user.pk).update(is_active=False),
    ],
)
def test_no_path_leaves_it_out(sign_in, deactivate):
    browser = sign_in("leaver")

    deactivate(browser.user), deactivate(browser.user)
    User.objects.update(is_active=True)

    assert AuditEntry.objects.filter(action="user.deactivated").count() == 1
    assert browser.get("/chat/").status_code == 302
