"""Prometheus metrics. They are read from the database, so every process gives the same answer."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate

from django.conf import settings
from django.db.models import Count, Min
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from agents.models import Agent, Alert, LanguageModel
from sessions.models import ToolCall, TotalFigures
from sessions.models.rollup import LATENCY_BUCKETS
from sessions.monitoring.backlog import backlogs, seconds_since
from sessions.monitoring.watching import open_circuits

VERSIONS_SHOWN_FOR = timedelta(days=30)
"""After a version's last run. It keeps the number of series from growing with every release."""

_COUNTERS = {
    "cost_dollars": ("cost", "What model calls cost, where the price is known."),
    "tool_calls": ("tool_calls", "Tool calls that models proposed."),
    "tool_failures": ("tool_failures", "Tool calls that failed or had an unknown outcome."),
    "approvals": ("approvals", "Calls that needed a person."),
    "rejections": ("rejections", "Calls that a person rejected."),
}


@csrf_exempt
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        raise Http404
    scheme, _space, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token, settings.METRICS_TOKEN):
        return HttpResponse(status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(Collector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class Collector:
    def collect(self) -> Iterator[Metric]:
        slugs = dict(Agent.objects.values_list("pk", "slug"))
        totals = list(TotalFigures.objects.filter(agent__in=slugs).order_by("agent", "version"))
        yield from _counters(totals, slugs)
        yield _latency(totals, slugs)
        yield from _waiting_for_people(slugs)
        yield from _health()


def _counters(totals: list[TotalFigures], slugs: dict[int, str]) -> Iterator[Metric]:
    def family(name: str, text: str, *labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(
            f"countersign_{name}", text, labels=["agent", "version", *labels]
        )

    runs = family("runs", "Runs that have ended.", "status")
    tokens = family("tokens", "Tokens that model calls used.", "direction")
    others = {column: family(name, text) for name, (column, text) in _COUNTERS.items()}
    since = timezone.now() - VERSIONS_SHOWN_FOR
    for row in (row for row in totals if row.changed_at >= since):
        labels = [slugs[row.agent_id], str(row.version)]
        for status in ("completed", "failed", "cancelled"):
            runs.add_metric([*labels, status], getattr(row, status))
        for direction in ("input", "output"):
            tokens.add_metric([*labels, direction], getattr(row, f"{direction}_tokens"))
        for column, counter in others.items():
            counter.add_metric(labels, float(getattr(row, column)))
    yield from (runs, tokens, *others.values())


def _latency(totals: list[TotalFigures], slugs: dict[int, str]) -> Metric:
    by_agent: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in totals:
        columns = (*LATENCY_BUCKETS, "milliseconds")
        by_agent[row.agent_id].update({name: getattr(row, name) for name in columns})
    text = "How long runs took, less their waits for people."
    histogram = HistogramMetricFamily("countersign_run_duration_seconds", text, labels=["agent"])
    for agent, sums in by_agent.items():
        counts = accumulate(sums[name] for name in LATENCY_BUCKETS)
        buckets = list(zip(map(floatToGoString, LATENCY_BUCKETS.values()), counts, strict=True))
        histogram.add_metric([slugs[agent]], buckets, sums["milliseconds"] / 1000)
    return histogram


def _gauge(name: str, text: str, label: str, values: dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"countersign_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _waiting_for_people(slugs: dict[int, str]) -> Iterator[Metric]:
    def by_agent(name: str, text: str, found: dict[int, float]) -> Metric:
        return _gauge(name, text, "agent", {slug: found.get(pk, 0) for pk, slug in slugs.items()})

    waiting = ToolCall.objects.filter(expires_at__gt=timezone.now()).values_list("agent")
    unknown = ToolCall.objects.filter(state=ToolCall.State.UNKNOWN).values_list("agent")
    waits = {pk: seconds_since(first) for pk, first in waiting.annotate(Min("asked_at"))}
    counted = Count("pk")
    yield by_agent("approvals_waiting", "Calls to be signed.", dict(waiting.annotate(n=counted)))
    yield by_agent("oldest_approval_seconds", "How long the oldest of them has waited.", waits)
    yield by_agent(
        "unknown_outcomes", "Writes to be looked into.", dict(unknown.annotate(n=counted))
    )


def _health() -> Iterator[Metric]:
    circuits = [isinstance(row, LanguageModel) for row, _breaker in open_circuits()]
    by_kind: dict[str, float] = {"model": circuits.count(True), "server": circuits.count(False)}
    yield _gauge("open_circuits", "Models and servers that keep failing.", "kind", by_kind)

    due = list(backlogs())
    yield _gauge("jobs_due", "Background work that is due.", "kind", {b.kind: b.size for b in due})
    waits = {backlog.kind: backlog.oldest_seconds for backlog in due}
    yield _gauge("oldest_job_seconds", "How long the oldest of it has been due.", "kind", waits)

    kinds = Counter(Alert.objects.filter(closed_at=None).values_list("kind", flat=True))
    yield _gauge("open_alerts", "Open alerts.", "kind", {k: kinds[k] for k in Alert.Kind.values})
