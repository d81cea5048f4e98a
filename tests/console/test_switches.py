import pytest

from agents.models import StopSwitch
from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.support import builders
from tests.support.api import pay

SWITCHES = "/admin/agents/stopswitch/"


@pytest.mark.parametrize(
    "what", ["all_writes:", "agent:payments", "server:ledger", "tool:ledger.pay"]
)
def test_a_switch_shows_on_every_page_until_it_is_lifted(publisher, operator, draft, what):
    builders.publish(draft)
    publisher.post(SWITCHES, {"what": what, "reason": "Bank <outage>"})

    switch = StopSwitch.objects.get()
    assert (f"{switch.scope}:{switch.target}", switch.set_by) == (what, "publisher")
    for path in ("/admin/", SWITCHES, page_of(draft, "stop")):
        assert operator.get(path).text.count("Bank &lt;outage&gt;") == 2, path
    for path in ("/admin/agents/agent/", page_of(draft), page_of(draft, "history")):
        assert "cs-stop-banner" in operator.get(path).text, path

    assert operator.post(page_of(switch, "lift")).status_code == 403
    assert publisher.get(page_of(switch, "lift")).status_code == 405
    assert [publisher.post(page_of(switch, "lift")).status_code for _ in range(2)] == [302, 302]
    assert "cs-stop-banner" not in operator.get("/admin/").text
    assert AuditEntry.objects.filter(action__startswith="stop_switch.").count() == 2


def test_an_operator_stops_only_their_own_agent(operator, sign_in, draft):
    stop = {"what": "agent:payments", "reason": "Wrong payees"}
    for client in (sign_in("other", "operators"), sign_in("auditor", "auditors")):
        assert "Stop now" not in client.get(SWITCHES).text
        assert client.post(page_of(draft, "stop"), stop).status_code == 403
        client.post(SWITCHES, stop)
    operator.post(SWITCHES, stop | {"what": "all_writes:"})
    assert not StopSwitch.objects.exists()

    operator.post(page_of(draft, "stop"), stop)
    again = operator.post(SWITCHES, stop | {"reason": "Another"}, follow=True)

    assert "Already stopped" in again.text
    assert StopSwitch.objects.get().reason == "Wrong payees"


@pytest.mark.parametrize("reason", [" ", "x" * 301, "a\0"], ids=len)
def test_a_bad_reason_is_refused(publisher, reason):
    response = publisher.post(SWITCHES, {"what": "all_writes:", "reason": reason})

    assert list(response.context["form"].errors) == ["reason"]
    assert not StopSwitch.objects.exists()


def test_the_demo_says_so_in_the_console(operator, settings):
    assert "This is the demo" not in operator.get("/admin/").text
    settings.DEMO = True
    assert "This is the demo" in operator.get("/admin/").text


def test_over_rest_a_switch_denies_the_next_write_until_it_is_lifted(agent, api, requester):
    publisher, auditor = api("publisher", "publishers"), api("auditor", "auditors")
    stop = {"scope": "all_writes", "reason": "Bank outage"}
    assert requester.get("/stop-switches").status_code == 403
    assert auditor.post("/stop-switches", json=stop).status_code == 403
    for bad in ({"scope": "x"}, {"scope": "tool"}, {"reason": " "}, {"reason": "x" * 301}):
        assert publisher.post("/stop-switches", json=stop | bad).status_code == 400

    switch = publisher.post("/stop-switches", json=stop).json()

    assert publisher.post("/stop-switches", json=stop).json() == switch
    assert auditor.get("/stop-switches").json() == {"results": [switch], "next": None}
    assert requester.ask(pay())["calls"][0]["status"] == "denied"
    lift = f"/stop-switches/{switch['id']}/lift"
    assert [c.post(lift).status_code for c in (auditor, publisher, publisher)] == [403, 200, 404]
    assert requester.ask(pay())["status"] == "waiting"
