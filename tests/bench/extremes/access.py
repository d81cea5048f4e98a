"""Times “Who can do what” for 10,000 people: `uv run pytest tests/bench/extremes/access.py -s`."""

import time

import pytest
from django.contrib.auth.models import Group

from agents.models import AccessRequest
from config.accounts.models import User
from config.core.installation import renew_live_stamp
from tests.access.steps import in_days
from tests.console.conftest import draft, operator, sign_in  # noqa: F401
from tests.support import builders
from tests.support.business import add_kind, grant

PEOPLE, TEAMS, AGENTS = 10_000, 100, 50


def fill(first):
    """Each person is in one team, and so has six agents. Every tenth has a grant with an end."""
    teams = Group.objects.bulk_create(Group(name=f"team{n}") for n in range(TEAMS))
    people = User.objects.bulk_create(User(username=f"user{n}") for n in range(PEOPLE))
    member = User.groups.through
    member.objects.bulk_create(member(user=p, group=teams[n % TEAMS]) for n, p in enumerate(people))
    kind, server = add_kind(on=[("ledger.pay", "payee")]), builders.tool("ledger.pay").server
    for team in teams:
        grant(kind, team.name, "DE01")
    builders.publish(first)
    for n in range(AGENTS - 1):
        agent = builders.draft_agent(first.model, server, slug=f"a{n}", open_to_everyone=False)
        agent.audience_groups.set(teams[n % 10 :: 10])
        builders.publish(agent)
    given = {"agent": agent, "state": "granted", "decided_by": "owner", "ends_at": in_days(7)}
    AccessRequest.objects.bulk_create(AccessRequest(requester=p, **given) for p in people[::10])
    renew_live_stamp()
    return people[0]


@pytest.mark.timeout(600)
def test_who_can_do_what(draft, sign_in):  # noqa: F811
    person, auditor = fill(draft), sign_in("auditor", "auditors")
    for page in ("", "", f"people/{person.pk}/", "agents/payments/", "?export"):
        started = time.process_time()
        response = auditor.get(f"/admin/access/{page}")
        assert response.status_code == 200
        size = int(response["Content-Length"]) / 1e6
        print(f"/admin/access/{page}: CPU {time.process_time() - started:.2f} s, {size:.1f} MB")
