"""Judges over HTTP, and results for them to judge."""

import json

import pytest
from django.utils import timezone

from evolution.evaluation.shapes import CaseContent
from evolution.models import EvalCase, EvalSettings
from sessions.models import Feedback
from sessions.outcomes.summaries import summarise_runs
from tests.support import builders
from tests.support.writes import add_run


@pytest.fixture
def judged(agent, model):
    """Both judges are the fake model, each under its own name."""
    builders.change(agent, owner=builders.person("owner", "operators"))
    prices = {"input_price": 1000, "output_price": 1000}
    small, large = (
        builders.add_model(model.api_base, name, model=f"openai/{name}", retries=0, **prices)
        for name in ("small", "large")
    )
    return EvalSettings.objects.create(
        agent=agent, small_judge=small, large_judge=large, finding_percent=0, online_percent=0
    )


def scores(relevance, accuracy=None, completeness=None):
    given = {"accuracy": accuracy or relevance, "completeness": completeness or relevance}
    return {"relevance": relevance, **given}


def will_score(model, *runs):
    for run in runs:
        model.will_say(run if isinstance(run, str) else json.dumps(run))


def add_result(agent, asked="Pay Acme", tier="core", skill="", checks=(), **fields):
    case = EvalCase(agent=agent, tier=tier, skill=skill)
    case.content = CaseContent(input=asked, checks=checks)
    case.save()
    return case.results.create(**{"answer": "Done.", **fields})


def add_live_run(agent, asked="Pay Acme", user="requester", liked=None, then=None):
    run = add_run(agent, user, stopped_at=timezone.now())
    run.blocks.create(session=run.session, kind="user", text=asked)
    run.blocks.create(session=run.session, kind="assistant", text="Done.")
    Feedback.objects.create(run=run, liked=liked)
    if then:
        then(run)
    summarise_runs()
    return run


def do_due(job):
    for pk in job.due().values_list("pk", flat=True):
        job.claim_and_perform(pk)
