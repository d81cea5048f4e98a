"""Budgets within a run. They are looked at before a model call, never before a tool call.

So a write that was approved is sent whatever has been spent meanwhile.
"""

import asyncio
import uuid
from datetime import timedelta

from django.db import transaction
from django.db.models import TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from agents.llm.budgets.limits import limits_on_overhead
from agents.llm.budgets.meters import Standing
from agents.llm.budgets.tabs import Purpose, Tab
from agents.llm.budgets.telling import new_warnings
from agents.llm.budgets.wording import OverBudget, RateLimited
from agents.llm.endpoint import ModelEndpoint
from config.core.database import in_database
from config.core.stored_text import in_english
from sessions.engine.active import ActiveRun, RunFailure
from sessions.models import Run


def tab_of(run: ActiveRun, *, is_step: bool) -> Tab:
    """The person pays for steps. The agent pays for summaries, and for all of an evaluation."""
    if is_step and not run.stage:
        return Tab(run.limits)
    purpose = Purpose.EVALUATION if run.stage else Purpose.COMPACTION
    return Tab(limits_on_overhead(run.limits), (run.agent_id, purpose))


async def wait_for_room(run: ActiveRun, tab: Tab, model: ModelEndpoint) -> None:
    """A rate only holds the run up, if it has the time. A budget that is used up ends it."""
    is_admitted, run.is_just_admitted = run.is_just_admitted, False
    while tab.limits and not is_admitted:
        try:
            return await in_database(tab.require_room, model)
        except OverBudget as refusal:
            wait = timedelta(seconds=refusal.retry_after_seconds or 0)
            if not isinstance(refusal, RateLimited) or timezone.now() + wait >= run.deadline_at:
                if run.stage:  # It says nothing about the case.
                    run.stage.outage = refusal.message
                raise RunFailure(refusal.message) from None
            await pause(wait)
    return None


async def pause(wait: timedelta) -> None:
    await asyncio.sleep(wait.total_seconds())


async def settle(run: ActiveRun, tab: Tab) -> None:
    """In a write of its own, which neither stopping the run nor losing its lease takes back."""
    if tab.is_kept:
        await asyncio.shield(in_database(_settle, run, tab))


def _settle(run: ActiveRun, tab: Tab) -> None:
    standings = tab.settle()
    if not tab.overhead and not run.rehearsal:
        warn_in_run(run.root_id or run.id, run.user_id, standings)


def warn_in_run(run_id: uuid.UUID, user_id: int, standings: list[Standing]) -> None:
    """The chat shows it below the turn."""
    if not any(each.calls_for_warning for each in standings):
        return
    with transaction.atomic(), in_english():
        if warnings := new_warnings(standings, user_id):
            added = Value("".join(f"{warning}\n" for warning in warnings))
            joined = Concat("budget_warning", added, output_field=TextField())
            Run.objects.filter(pk=run_id).update(budget_warning=joined)
