"""Runs of the past, which reach the roll-ups the way that real ones do."""

from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from sessions.models import Run
from sessions.outcomes.summaries import summarise_runs
from tests.support.writes import add_run, add_write


def ran(
    agent, user="requester", status="completed", *, at=None, seconds=1.5, call=None, cost="0.01"
):
    at = at or timezone.now() - timedelta(seconds=seconds)
    run = add_run(agent, user, status=status, started_at=at, stopped_at=at + timedelta(0, seconds))
    tokens = {"input_tokens": 100, "output_tokens": 20, "cost": cost and Decimal(cost)}
    run.steps.create(kind="model", name="main", succeeded=True, started_at=at, **tokens)
    if call:
        add_write(run, state=call, turn="first")
    return run


def changed(run, **fields):
    Run.objects.filter(pk=run.pk).update(needs_summary=True, **fields)
    summarise_runs()
