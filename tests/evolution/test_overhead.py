"""Budgets with the engine in this process: the agent's own work, and waiting for a rate."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.drafts import snapshot_draft
from agents.llm.budgets.wording import OverBudget
from agents.models import Meter, Overhead
from config.accounts.caller import present_caller
from config.core.errors import Unavailable
from config.core.outbound import run_apart
from evolution.memory.asking import find_memories
from evolution.models import CaseResult, EvalSettings
from sessions.engine import budgeting
from sessions.engine.active import RunFailure
from sessions.engine.blocks import append_block
from sessions.engine.starting import NewMessage, start_run
from sessions.models import Run
from sessions.models.run import TitleTask
from sessions.titles import queue_title
from tests.evolution.evaluating import evaluate_cases
from tests.evolution.test_evaluations import add_case
from tests.support.budgets import add_budget, priced_agent, set_clock, spend
from tests.support.builders import change, person

pytestmark = pytest.mark.django_db(transaction=True)


def test_evaluations_memory_and_titles_count_against_the_agent_and_wait_at_its_limit(agent, model):
    change(agent.model, input_price=1, output_price=2)
    change(agent, owner=(owner := person("owner", "operators")))
    EvalSettings.objects.create(agent=agent, small_judge=agent.model)
    budget = add_budget("Agent", "agent", 1000, period="month", agent=agent)
    add_budget("Each", "everyone", 1, period="month")
    caller, stamp = present_caller(owner.pk)
    run = Run.objects.get(
        pk=start_run(
            "payments", NewMessage("Hi"), caller=caller, stamp=stamp, host_here=True
        ).run_id
    )
    append_block(run.session_id, run.pk, "assistant", "a1", "Hello")
    change(run, status="completed")
    snapshot = snapshot_draft(agent)

    def evaluate(text):
        evaluate_cases(agent, snapshot, [add_case(agent, text)], user=owner, is_judged=True)

    def name_it():
        TitleTask.objects.all().delete()
        queue_title(run.pk)
        TitleTask.claim_and_perform(run.pk)
        return TitleTask.objects.values_list("state", "attempts").get()

    evaluate("One")
    model.will_say('{"notes": []}')
    find_memories(snapshot, run.session, [], [])
    model.title = "Greeting"
    assert name_it() == ("done", 1)

    # Each call is 11 tokens in and 2 out. The case takes one, and its judge three.
    assert sorted(Overhead.objects.values_list("purpose", "tokens", "nanodollars")) == [
        ("evaluation", 52, 60_000),
        ("memory", 13, 15_000),
        ("title", 13, 15_000),
    ]
    assert list(Meter.objects.values_list("user", "tokens")) == [(None, 78)]
    change(budget, amount=78)
    with pytest.raises(Unavailable, match=r"“Agent” .* is used up"):
        evaluate("Two")
    with pytest.raises(OverBudget):
        find_memories(snapshot, run.session, [], [])
    assert name_it() == ("pending", 0)
    assert (CaseResult.objects.count(), len(model.requests), len(model.title_requests)) == (1, 5, 1)


def test_a_later_step_waits_for_a_rate_if_the_run_has_the_time(monkeypatch):
    set_clock(monkeypatch, "2027-05-01T10:00:40")
    priced_agent()
    clerk = person("clerk")
    add_budget("Pace", "everyone", 100, period="minute")
    caller, stamp = present_caller(clerk.pk)
    run = start_run("payments", NewMessage("Hi"), caller=caller, stamp=stamp, host_here=True).active
    run.is_just_admitted, waits = False, []

    async def pause(wait):
        waits.append(wait.seconds)
        set_clock(monkeypatch, "2027-05-01T10:01:00")

    def take_step():
        run_apart(budgeting.wait_for_room(run, budgeting.tab_of(run, is_step=True), run.model))

    monkeypatch.setattr(budgeting, "pause", pause)
    spend(clerk, 100), take_step(), spend(clerk, 100)

    assert waits == [20]
    run.deadline_at = timezone.now() + timedelta(seconds=30)
    with pytest.raises(RunFailure, match=r"“Pace” .* Try again in 60 s"):
        take_step()
