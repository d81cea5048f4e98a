"""`serve --demo` as a real process, used over REST."""

import re
import socket
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from agents import examples
from tests.support.api import Api
from tests.support.environment import free_port
from tests.support.server import Server, manage
from tests.support.starting import own_home

pytestmark = pytest.mark.long

SMALL = "Pay the small bill B-1001 from Harbour Haulage"
LARGE = "Pay the large bill B-1003 from Northsea Lines"
PART = "Pay part of the bill B-1002"
SEVERAL = "Pay all open bills from Swift Air Cargo"
MONTH_END = "Pay the attached month-end list"
URGENT = "Pay Meridian Rail today: B-1008 is urgent"
REFUND = "Record that Meridian Rail has refunded its negative bills"
PAID = "What have we paid so far?"
MEMORY = "What do you remember about me?"
READING = {
    ("payments", "Which bills are waiting to be paid?"): "| B-1008 | Meridian Rail |",
    ("payments", "Pay the bill B-1008 from Meridian Rail"): "set off, we owe €5,640.00",
    ("payments", "Who must sign a large payment?"): "the person who asked does not count",
    ("cost-tracing", "Why is the bill B-1004 higher than expected?"): "**€1,230.00** above",
    ("cost-tracing", "Check all open bills against their rate cards"): "card: **B-1004**.",
    ("cost-tracing", "Draft a letter that disputes the bill B-1004"): "within 14 days",
    ("cost-tracing", "Why does Meridian Rail have negative bills?"): "**€2,820.00**",
    # The prompt with its bill attached is in tests/files.
    ("cost-tracing", "Reconcile the attached parcel bill against the rate card"): "no parcel bill",
}


class Visitor(Api):
    def __init__(self, demo, username):
        token = demo.manage("issue_token", username).split()[-1]
        httpx.Client.__init__(
            self,
            base_url=f"{demo.url}/api/v1",
            headers={"Authorization": f"Bearer {token}", "Connection": "close"},
            timeout=60,
            trust_env=False,
        )


class Demo(Server):
    def __init__(self, folder, **env):
        self.home = folder / "home"
        super().__init__(folder / "serve.log", "--demo", env=own_home(self.home) | env)

    def manage(self, *args):
        done = manage(*args, env=self._env | {"COUNTERSIGN_DEMO": "1"})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        with closing(sqlite3.connect(self.home / "demo" / "countersign.sqlite3")) as database:
            return database.execute(query).fetchall()

    @property
    def ledger_url(self):
        return self.rows("SELECT url FROM ac_mcp_server")[0][0]

    @property
    def version_count(self):
        return len(self.rows("SELECT id FROM ac_agent_publish_record"))


@contextmanager
def visiting(demo, *usernames):
    with demo, ExitStack() as clients:
        yield [clients.enter_context(Visitor(demo, name)) for name in usernames]
        assert demo.stop() == 0
    assert "Traceback" not in demo.output


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """One demo for the tests that each pay other bills. It is told of a real installation."""
    closed = f"127.0.0.1:{free_port()}"
    real = {"DATABASE_URL": f"postgresql://real@{closed}/real", "REDIS_URL": f"redis://{closed}"}
    demo = Demo(tmp_path_factory.mktemp("demo"), **real)
    with visiting(demo, "requester", "approver1", "approver2") as people:
        yield demo, *people


def test_these_tests_cover_every_starter_prompt():
    files = Path(examples.__file__).parent.glob("*/agent.yaml")
    agents = [yaml.safe_load(file.read_text(encoding="utf-8")) for file in files]

    assert {(agent["slug"], prompt) for agent in agents for prompt in agent["starter_prompts"]} == {
        *READING,
        ("payments", MEMORY),
        *(("payments", prompt) for prompt in (URGENT, REFUND)),  # In tests/long_work.
        *(("payments", prompt) for prompt in (SMALL, LARGE, PART, SEVERAL, MONTH_END, PAID)),
    }


def test_the_demo_keeps_out_of_the_real_home(company):
    assert [path.name for path in company[0].home.iterdir()] == ["demo"]


def test_each_printed_link_signs_its_person_in_again_and_again(company):
    links = dict(re.findall(r"^  (\w+) \(.*\) +(http\S+)$", company[0].output, re.MULTILINE))

    assert list(links) == ["requester", "colleague", "approver1", "approver2", "admin"]
    with httpx.Client(trust_env=False) as browser:
        for username, link in [*links.items()] * 2:
            assert browser.get(link).is_redirect
            assert username in browser.get(f"{company[0].url}/accounts/profile/").text


def test_a_second_demo_in_the_same_home_is_refused(company):
    second = manage("serve", "--demo", "--port", str(free_port()), env=own_home(company[0].home))

    assert second.returncode == 1
    assert "is already running" in second.stderr


@pytest.mark.parametrize(("agent", "prompt"), READING)
def test_a_question_is_answered_from_the_ledger(company, agent, prompt):
    run = company[1].ask(prompt, agent=agent)

    assert (run["status"], run["approvals"]) == ("completed", [])
    assert {call["status"] for call in run["calls"]} == {"succeeded"}
    assert READING[agent, prompt] in run["output"]


def test_with_nothing_remembered_it_says_how_to_tell_it(company):
    assert "Remember that" in company[1].ask(MEMORY)["output"]


def test_a_payment_run_without_its_list_says_where_to_get_one(company):
    assert "Attach the sample month-end list" in company[1].ask(MONTH_END)["output"]


def test_anything_else_gets_the_prompts_that_the_stand_in_can_follow(company):
    run = company[1].ask(f"Do not {SMALL}")

    assert run["calls"] == []
    assert "scripted stand-in" in run["output"]
    assert f"- {SMALL}\n" in run["output"]


def test_the_requester_confirms_a_small_payment(company):
    requester = company[1]
    run = requester.ask(SMALL)
    [approval] = run["approvals"]
    assert (approval["arguments"]["amount"], approval["approvers"]) == ("1284.50", [])

    requester.approve(approval)

    assert "**€1,284.50** paid to Harbour Haulage" in requester.finished(run)["output"]
    assert "| B-1001 | €1,284.50 | requester |" in requester.ask(PAID)["output"]
    assert "nothing to pay" in requester.ask(SMALL, session=run["session"])["output"]


def test_the_stand_in_follows_the_form_and_the_buttons_of_cost_tracing(company):
    def send(session=None, **action):
        body = action | ({"session": session} if session else {})
        return company[1].post("/agents/cost-tracing/runs", json=body).raise_for_status().json()

    def trace(**values):
        return send(form={"name": "trace", "values": values})

    assert "agrees with the rate card" in trace(bill="B-1003")["output"]
    traced = trace(bill="B-1004", tolerance="1230.00")
    assert "within your tolerance" in traced["output"]
    assert "€1,230.00" in send(traced["session"], button="dispute")["output"]
    assert "lists **10**" in send(button="all_bills")["output"]


def test_a_part_of_a_bill_is_paid_through_the_form_that_the_agent_asks_for(company):
    requester = company[1]
    asked = requester.ask(PART)
    assert "send the form" in asked["output"]

    values = {"supplier": "Harbour Haulage", "bill": "B-1002", "amount": "1000.50"}
    body = {"session": asked["session"], "form": {"name": "payment", "values": values}}
    run = requester.post("/agents/payments/runs", json=body).raise_for_status().json()
    [approval] = run["approvals"]
    assert approval["arguments"] == values
    requester.approve(approval)

    assert "**€1,000.50** paid to Harbour Haulage" in requester.finished(run)["output"]


def test_a_large_payment_takes_two_of_treasury(company):
    _demo, requester, approver1, approver2 = company
    run = requester.ask(LARGE)
    [approval] = run["approvals"]

    assert requester.approve(approval).status_code == 403
    assert approver1.approve(approval).json()["status"] == "pending"
    approver2.approve(approval)

    output = requester.finished(run)["output"]
    assert "**€48,259.80** paid to Northsea Lines" in output
    assert "approved by approver1, approver2" in output


def test_each_of_several_payments_is_reported_as_it_ended(company):
    _demo, requester, approver1, _approver2 = company
    run = requester.ask(SEVERAL)
    first, second, large = run["approvals"]

    requester.approve(first)
    requester.post(f"/approvals/{second['id']}/withdraw").raise_for_status()
    approver1.reject(large, "Wrong weight | see [scan]")

    output = requester.finished(run)["output"]
    assert "**€848.00** paid" in output
    assert "| B-1006 | €2,560.00 | Not run: the request was withdrawn." in output
    assert "| B-1007 | €12,600.00 | Not run: the call was rejected." in output
    assert r"Wrong weight \| see \[scan\]" in output


def test_a_restart_keeps_payments_approvals_and_the_visitors_changes(tmp_path):
    demo = Demo(tmp_path)
    with visiting(demo, "requester") as [requester]:
        run = requester.ask(SEVERAL)
        first, second, _large = run["approvals"]
        requester.approve(first)
        requester.approval_in(first, "succeeded")
        rename = "from agents.models import *; a = Agent.objects.first(); a.name = 'Mine'; a.save()"
        demo.manage("shell", "-c", rename)
        address = demo.ledger_url

        demo.restart()
        requester.approve(second)
        requester.approval_in(second, "succeeded")
        assert (demo.ledger_url, demo.version_count) == (address, 2)
        assert ("Mine",) in demo.rows("SELECT name FROM ac_agent_config")

        [waiting] = requester.ask(SMALL)["approvals"]
        demo.stop()
        with socket.create_server(("127.0.0.1", urlsplit(address).port)):
            demo.start()
        assert demo.ledger_url != address
        requester.approve(waiting)
        requester.approval_in(waiting, "withdrawn")
        assert "**€3,408.00** so far" in requester.ask(PAID)["output"]
        assert demo.version_count == 2


def test_a_providers_key_replaces_the_stand_in_for_as_long_as_it_is_set(tmp_path, model):
    with Demo(tmp_path):
        pass
    real = Demo(tmp_path, OPENAI_API_KEY="test-key", OPENAI_BASE_URL=model.api_base)
    with visiting(real, "requester") as [requester]:
        assert requester.ask("Hello")["output"] == "You said: Hello"

    with visiting(Demo(tmp_path), "requester") as [requester]:
        assert "scripted stand-in" in requester.ask("Hello")["output"]
