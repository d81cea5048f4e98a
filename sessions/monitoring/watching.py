"""The periodic look for trouble. It raises alerts, and closes those whose cause has gone."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Count, F, Q, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.alerts import close_alert, close_calm_alerts, ongoing_alerts, raise_alert
from agents.llm.budgets.telling import watch_budgets
from agents.llm.endpoint import breaker_subject
from agents.models import Agent, Alert, LanguageModel
from config.core.console.base import page_of
from config.core.console.charts import as_percent
from config.core.models import Breaker
from mcp_servers.calls import Endpoint
from mcp_servers.models import McpServer
from sessions.models import HourlyFigures, RunSummary
from sessions.monitoring.backlog import abandoned_jobs, stuck_work
from sessions.monitoring.drift import BASELINE, WINDOW, Attempts, Reading
from sessions.monitoring.rollups import hour_of

Kind = Alert.Kind

_IN_SUMMARIES: dict[Kind, tuple[Any, Any]] = {
    Kind.ERRORS: (Count("pk", filter=Q(status="failed")), Count("pk")),
    Kind.TOOL_FAILURES: (Sum("tool_failures"), Sum("tool_calls")),
}
_IN_ROLLUPS = {
    Kind.ERRORS: (F("failed"), F("runs") - F("outcome_open")),
    Kind.TOOL_FAILURES: (F("tool_failures"), F("tool_calls")),
}


def watch() -> None:
    for kind in _IN_SUMMARIES:
        _watch_drift(kind)
    _watch_circuits()
    _watch_jobs()
    watch_budgets()
    # Every other cause is looked for again and again, here or by the check of releases.
    closed_otherwise = (Kind.ROLLBACK, Kind.TRIGGER, Kind.BUDGET)
    close_calm_alerts([kind for kind in Kind if kind not in closed_otherwise])
    _close_superseded_rollbacks()


def _watch_drift(kind: Kind) -> None:
    now, (failed, total) = timezone.now(), _IN_SUMMARIES[kind]
    # As a subquery, or SQLite reads every run, in the order that it groups by.
    ended = RunSummary.objects.filter(ended_at__gte=now - WINDOW).values("pk")
    recent = RunSummary.objects.filter(pk__in=ended).values_list("agent", "user")
    people = defaultdict(list)
    for agent_id, _user, *counts in recent.annotate(bad=failed, tried=total).filter(tried__gt=0):
        people[agent_id].append(Attempts(*counts))
    troubled = [pk for pk, theirs in people.items() if any(each.failed for each in theirs)]
    began = dict(ongoing_alerts().filter(kind=kind).values_list("agent", "raised_at"))
    for agent in Agent.objects.filter(pk__in=troubled):
        # From before the incident, or a long one would come to pass for usual.
        reading = Reading(people[agent.pk], _baseline(kind, agent, began.get(agent.pk, now)))
        if reading.is_raised if agent.pk in began else reading.has_drifted:
            _raise_drift(kind, agent, reading)


def _baseline(kind: Kind, agent: Agent, before: datetime) -> Attempts:
    until, (failed, total) = hour_of(before - WINDOW), _IN_ROLLUPS[kind]
    hours = HourlyFigures.objects.filter(agent=agent, hour__gte=until - BASELINE, hour__lt=until)
    sums = hours.aggregate(bad=Sum(failed, default=0), tried=Sum(total, default=0))
    return Attempts(sums["bad"], sums["tried"])


def _raise_drift(kind: Kind, agent: Agent, reading: Reading) -> None:
    title, what = {
        Kind.ERRORS: (_("Runs of %s are failing"), _("runs")),
        Kind.TOOL_FAILURES: (_("Tool calls of %s are failing"), _("tool calls")),
    }[kind]
    words = {
        "what": what,
        "minutes": WINDOW.seconds // 60,
        "failed": sum(person.failed for person in reading.people),
        "total": sum(person.total for person in reading.people),
        "affected": reading.affected,
        "people": len(reading.people),
        "days": BASELINE.days,
        "usual": as_percent(reading.baseline.failed / max(reading.baseline.total, 1)),
        "earlier": reading.baseline.total,
    }
    sentences = [
        _("%(failed)d of %(total)d %(what)s failed within %(minutes)d minutes."),
        _("%(affected)d of %(people)d people were affected."),
        _("In the %(days)d days before, %(usual)s of %(earlier)d failed.")
        if reading.has_baseline
        else _("The agent has too few earlier %(what)s to compare with."),
    ]
    evidence = [sentence % words for sentence in sentences]
    path = f"{page_of(agent, 'dashboard')}?period=24h"
    raise_alert(f"{kind}/{agent.pk}", kind, title % agent.name, evidence, agent=agent, path=path)


def open_circuits() -> list[tuple[LanguageModel | McpServer, Breaker]]:
    """One that has opened counts until something succeeds, also while runs may try again."""
    opened = {row.subject: row for row in Breaker.objects.filter(open_until__isnull=False)}
    if not opened:
        return []
    subjects: dict[str, LanguageModel | McpServer] = {
        **{breaker_subject(row.name): row for row in LanguageModel.objects.all()},
        **{Endpoint.of(row).breaker_subject: row for row in McpServer.objects.filter(online=True)},
    }
    return [(subjects[name], breaker) for name, breaker in opened.items() if name in subjects]


def _watch_circuits() -> None:
    for row, breaker in open_circuits():
        is_model = isinstance(row, LanguageModel)
        title = (
            _("The circuit of the model “%s” is open")
            if is_model
            else _("The circuit of the server “%s” is open")
        )
        # Not the error itself: another system wrote it, and it may quote a request.
        evidence = [_("%d runs in a row failed on it. Its page has the error.") % breaker.failures]
        incident = f"circuit/{breaker.subject}"
        raise_alert(incident, Kind.CIRCUIT, title % row.name, evidence, path=page_of(row))


def _watch_jobs() -> None:
    if stuck := stuck_work():
        title = _("Background work is stuck")
        raise_alert(Kind.STUCK_JOBS, Kind.STUCK_JOBS, title, stuck)
    for kind, name, count in abandoned_jobs():
        title = _("Background work has failed: %s") % name
        evidence = [_("Given up after every retry, of those of the last 24 hours: %d.") % count]
        raise_alert(f"{Kind.FAILED_JOBS}/{kind}", Kind.FAILED_JOBS, title, evidence)


def _close_superseded_rollbacks() -> None:
    """Whoever publishes a newer version has dealt with it."""
    rollbacks = Alert.objects.filter(kind=Kind.ROLLBACK, closed_at=None)
    for alert in rollbacks.filter(agent__versions__published_at__gt=F("raised_at")).distinct():
        close_alert(alert.incident)
