"""What people wait for must not cost more for each row, or for a longer past."""

from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.arguments import schema_problem
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.pages.editing import set_components
from config.accounts.caller import Caller
from config.core.exact_json import Number
from sessions.approvals.decisions import sign_off_completed_calls
from sessions.approvals.notices import plan_notices
from sessions.exports.transcript import transcript_of
from sessions.models import ApproverGroup, Batch, BatchNotice, ToolCall
from sessions.monitoring.watching import watch
from sessions.pages import cards
from sessions.pages.parts import page_parts
from tests.bench.everyday import history
from tests.console.conftest import draft, operator, sign_in  # noqa: F401
from tests.pages.ledger_cards import card
from tests.support import builders
from tests.support.writes import a_write, add_run, add_write

pytestmark = pytest.mark.django_db
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="counts SQLite's steps")


def queries_of(action):
    action()
    with CaptureQueriesContext(connection) as queries:
        action()
    return len(queries)


def steps_of(action):
    """In hundreds."""
    taken = []
    connection.connection.set_progress_handler(lambda: taken.append(1), 100)
    try:
        action()
    finally:
        connection.connection.set_progress_handler(None, 0)
    return len(taken)


def test_an_agents_tools_and_rules_add_no_queries(draft, operator):  # noqa: F811
    builders.person("approver", "treasury")
    server = builders.tool("ledger.pay").server

    def add_and_count(names):
        for name in names:
            tool = server.tools.create(name=name, effect="write", input_schema={"type": "object"})
            draft.tool_bindings.create(tool=tool)
            builders.add_rule(draft, "before", key=tool.key, approvers="treasury")
        page = f"/admin/agents/agent/{draft.pk}/approvals/"
        assert (
            operator.get(page).text.count(">treasury</option>") == draft.tool_bindings.count() * 2
        )
        snapshot = snapshot_draft(draft)
        checks = queries_of(lambda: publishing_problems(snapshot, draft.slug))
        return queries_of(lambda: operator.get(page)), checks

    assert add_and_count("a") == add_and_count("bcd")


def test_a_remembered_schema_check_tells_like_schemas_apart():
    assert schema_problem({"minLength": 1}) is None
    assert schema_problem({"minLength": True})
    assert schema_problem({"minLength": Number("1.5")})


def test_a_conversations_turns_add_no_queries_to_its_export(draft):  # noqa: F811
    builders.publish(draft)
    viewer = Caller.of(user := builders.person("requester"))

    def export(turns):
        session = history.add_conversation(draft, user, turns)
        exported = transcript_of(session, viewer).model_dump()["turns"]
        assert [len(turn["run"]["approvals"]) for turn in exported] == [1, 0, 0, 0, 0] * (
            turns // 5
        )
        assert all(
            turn["run"]["output"] in ("", turn["messages"][-1]["content"]) for turn in exported
        )
        return queries_of(lambda: transcript_of(session, viewer))

    assert export(5) == export(15)


@on_sqlite
def test_the_count_of_waiting_approvals_does_not_read_the_past(draft, sign_in):  # noqa: F811
    builders.publish(draft)
    run, client, now = add_run(draft), sign_in("approver", "treasury"), timezone.now()

    def ask(count, **fields):
        calls = [a_write(run, asked_at=now, **fields) for _ in range(count)]
        ToolCall.objects.bulk_create(calls)
        ApproverGroup.objects.bulk_create(
            ApproverGroup(call=call, name="treasury", opens_at=now) for call in calls
        )

    def count_and_sweep():
        assert client.get("/approvals/count").json() == {"waiting": 2}
        sign_off_completed_calls()

    ask(2, state="pending", expires_at=now + timedelta(1), signers=history.TREASURY)
    before = steps_of(count_and_sweep)
    ask(500)

    assert steps_of(count_and_sweep) < before + 10


@on_sqlite
def test_the_end_of_a_row_does_not_read_those_sent_before(draft):  # noqa: F811
    builders.publish(draft)
    run = add_run(draft)
    batch = Batch.objects.create(call=add_write(run, turn="t"), tool="ledger.pay", notes=[])
    row = partial(a_write, run, turn="t", batch=batch, asked_at=timezone.now())
    *sent, last = ToolCall.objects.bulk_create(
        [*(row(answered=True) for _ in range(500)), row(state="approved")]
    )

    assert steps_of(lambda: plan_notices(sent[-1], "sending")) < 5
    assert not BatchNotice.objects.exists()
    plan_notices(builders.change(last, state="succeeded"), "sending")
    assert BatchNotice.objects.get().event == BatchNotice.Event.OUTCOME


@on_sqlite
def test_the_watch_for_trouble_does_not_read_old_runs(draft):  # noqa: F811
    builders.publish(draft)
    people = [builders.person("requester")]
    watch()
    before = steps_of(watch)
    history.add_runs([draft], people, 500)
    history.summarise_at_once()

    assert steps_of(watch) < before + 10


def test_a_result_is_parsed_once_for_all_its_cards(draft, monkeypatch):  # noqa: F811
    set_components(draft, [card(name=name, tool="ledger.balance") for name in ("one", "two")])
    builders.publish(draft)
    result = '[{"account": "parsed once", "amount": 1}]'
    call = add_write(add_run(draft), tool="ledger.balance", is_write=False, result=result)
    parsed, parse = [], cards.data_in
    monkeypatch.setattr(cards, "data_in", lambda text: parsed.append(text) or parse(text))

    [(_id, draw)] = page_parts(call, builders.TRUSTED)

    assert (draw().count("parsed once"), parsed) == (2, [result])
