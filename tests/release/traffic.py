"""Ended runs of a release, written straight to the tables."""

import random
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from config.accounts.models import User
from gray_release.assignment import place_of
from gray_release.models import Release
from sessions.models import Run, RunSummary, Session


def add_traffic(release, runs, users=60, failing=(0.05, 0.05), hours=10):
    """`failing` is the stable version's share of failures, and the candidate's."""
    draw, now, percent = random.Random(1), timezone.now(), release.plan.percent
    began = now - timedelta(hours=hours)
    Release.objects.filter(pk=release.pk).update(started_at=began, step_started_at=began)
    people = User.objects.bulk_create(User(username=f"user{n}") for n in range(users))
    sessions = Session.objects.bulk_create(
        Session(agent_id=release.agent_id, user=user, key="traffic") for user in people
    )
    rows, summaries = [], []
    for number in range(runs):
        session, at = draw.choice(sessions), began + (now - began) * number / runs
        is_candidate = place_of(release.salt, session.user_id) < percent
        version = release.candidate if is_candidate else release.stable
        both = {"user_id": session.user_id, "status": "completed", "started_at": at}
        both |= {"release": release, "is_candidate": is_candidate, "percent": percent}
        own = {"message_id": str(number), "deadline_at": at, "needs_summary": False}
        rows.append(Run(session=session, version=version, **own, **both))
        summary = RunSummary(run=rows[-1], agent_id=release.agent_id, ended_at=at, **both)
        summary.version = version.number
        summary.outcome = "tool_failed" if draw.random() < failing[is_candidate] else "success"
        summary.tool_calls, summary.tool_failures = 2, int(summary.outcome != "success")
        summary.milliseconds = int(draw.lognormvariate(7.5, 0.6))
        summary.input_tokens, summary.output_tokens = draw.randint(800, 1600), 100
        summary.cost = Decimal(summary.input_tokens) / 400_000
        summary.rating = draw.choice([None] * 8 + [3, 4, 5])
        summaries.append(summary)
    Run.objects.bulk_create(rows, batch_size=2000)
    RunSummary.objects.bulk_create(summaries, batch_size=2000)
