"""Where tokens and service accounts meet requests for access."""

import pytest

from agents.access.notices import deciders_of
from agents.access.requests import waiting_for
from config.accounts.caller import Caller
from config.accounts.tokens import issue_token
from config.core.console.base import page_of
from tests.access.steps import ask, give, in_days
from tests.support.builders import change, group, person


@pytest.fixture
def closed(agent):
    owner = person("owner", "operators")
    return change(agent, open_to_everyone=False, requestable=True, owner=owner)


def test_whoever_could_act_as_a_service_account_does_not_decide_its_request(
    closed, robot, api, sign_in
):
    issuer, other = api("owner"), api("other")
    change(issuer.user, is_superuser=True), change(other.user, is_superuser=True)
    issue_token(robot.user, actor=Caller.of(issuer.user))
    asked = ask(robot.user, "agent", "payments")
    path, until = f"/access-requests/{asked.pk}/grant", {"ends_at": in_days(7).isoformat()}

    assert issuer.post(path, json=until).status_code == 403
    assert not waiting_for(Caller.of(issuer.user))
    page = sign_in("owner").get(page_of(asked)).text
    assert ('name="grant"' in page, "<dt>Service account</dt>" in page) == (False, True)
    assert {issuer.user, other.user} & {*deciders_of(asked)} == {other.user}
    assert other.post(path, json=until).status_code == 200


def test_a_service_account_revokes_nothing(closed, robot):
    person("robot", "operators")
    change(closed, owner_group=group("payables"))
    path = f"/access-requests/{give(person('clerk'), 'agent', 'payments').pk}"

    assert robot.post(f"{path}/revoke", json={"reason": "Done"}).status_code == 403
    assert robot.get(path).json()["is_in_force"]


def test_the_scope_run_shows_only_ones_own_requests(closed, limited):
    ask(person("clerk"), "agent", "payments")
    ask(person("auditor", "auditors"), "agent", "payments")

    def askers(username, scope):
        page = limited(username, scope).get("/access-requests").json()
        return sorted(each["requester"] for each in page["results"])

    assert (askers("owner", "run"), askers("auditor", "run")) == ([], ["auditor"])
    assert askers("owner", "approve") == askers("auditor", "read") == ["auditor", "clerk"]
