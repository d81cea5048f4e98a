import re

from django.test import Client

from evolution.models import EvalCase
from sessions.outcomes.summaries import summarise_runs
from tests.support import builders


def test_one_click_on_a_trace_makes_a_case(agent, api):
    owner = api("owner", "operators")
    builders.change(agent, owner=owner.user)
    run = owner.ask('call balance {"account": "1001"}')
    summarise_runs()
    (console := Client()).force_login(owner.user, "config.accounts.roles.RoleBackend")

    page = console.get(f"/admin/agent_sessions/runsummary/{run['id']}/")
    console.post(re.search(r'action="([^"]+/case/?)"', page.text)[1])

    assert EvalCase.objects.get().content.recorded[0].result == "account 1001 holds 1200.50"
