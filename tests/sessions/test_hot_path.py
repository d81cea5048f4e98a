"""What a turn costs the database. Each query is a share of the speed that the product promises."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.llm.assembly import Answer, ProposedCall
from agents.llm.wire import Usage
from config.accounts.caller import Caller
from config.accounts.tokens import authenticate_bearer, issue_token
from mcp_servers.calls import Outcome, ToolReply
from sessions.engine.budgeting import _settle, tab_of
from sessions.engine.ending import complete_run
from sessions.engine.facts import Facts
from sessions.engine.proposing import _record_turn
from sessions.engine.sending import record_read
from sessions.engine.starting import NewMessage, start_run
from sessions.engine.steps import Step
from sessions.models import TraceStep
from tests.support.budgets import REQUEST, add_budget, spend
from tests.support.builders import group, person


@pytest.fixture
def begin(agent):
    user = person("requester")
    header = f"Bearer {issue_token(user, actor=Caller.of(user))}"

    def begin_run(session):
        caller, stamp = authenticate_bearer(header)
        message = NewMessage("Hi", session)
        return start_run("payments", message, caller=caller, stamp=stamp, host_here=True)

    return begin_run


def step(run, *calls):
    proposed = [ProposedCall(0, name=name, pieces=[arguments]) for name, arguments in calls]
    trace = TraceStep(run_id=run.id, kind="model", succeeded=True, started_at=timezone.now())
    return Step(f"m{len(calls)}", Answer(text_pieces=["Hello"], calls=proposed), trace)


def statements(captured):
    words = [query["sql"].split()[0] for query in captured]
    return [word for word in words if word not in ("SAVEPOINT", "RELEASE")]


def test_a_plain_turn_takes_seven_queries_and_a_later_one_eight(begin):
    def plain_turn(session):
        with CaptureQueriesContext(connection) as captured:
            run = begin(session).active
            complete_run(run, step(run))
        return len(statements(captured))

    plain_turn("warm-up")

    assert [plain_turn("s1"), plain_turn("s1")] == [7, 8]


def test_budgets_add_two_queries_however_many_apply_and_none_if_none_does(begin, agent):
    def plain_turn():
        with CaptureQueriesContext(connection) as captured:
            run = begin(None).active
            (tab := tab_of(run, is_step=True)).note(run.model, REQUEST, Answer(usage=Usage(5, 5)))
            _settle(run, tab)
            complete_run(run, step(run))
        return len(statements(captured))

    add_budget("Theirs", "members", 1, group=group("others"))
    counts = [plain_turn(), plain_turn()]
    add_budget("Each", "everyone", 1000)
    counts += [plain_turn(), plain_turn()]
    add_budget("Pace", "everyone", 1000, "runs", "minute")
    add_budget("Agent", "agent", 1000, agent=agent)
    counts += [plain_turn(), plain_turn()]

    add_budget("Nearly used up", "agent", 100, agent=agent)
    spend(person("requester"), 40)
    counts += [plain_turn(), plain_turn()]

    assert counts[1::2] == [7, 9, 9, 11]


def test_a_read_takes_ten_more(begin):
    def read(session):
        run = begin(session).active
        with CaptureQueriesContext(connection) as captured:
            turn = _record_turn(run, step(run, ("ledger__list_accounts", "{}")), {}, Facts())
            record_read(run, turn.reads[0].call, ToolReply(Outcome.SUCCEEDED, "1001"))
        return len(statements(captured))

    read("warm-up")

    assert read("s1") == 10
