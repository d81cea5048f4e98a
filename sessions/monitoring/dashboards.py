"""What a dashboard shows: its headline figures, its charts and its table."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from config.core.console.charts import (
    MISSING,
    RATING_AXIS,
    Chart,
    Colour,
    Series,
    as_dollars,
    as_number,
    as_percent,
    as_seconds,
)
from sessions.models.rollup import LATENCY_BUCKETS
from sessions.monitoring.figures import Period, Tally, over_time, total_of

TABLE_COLUMNS = (
    "runs",
    "outcome_open",
    "outcome_success",
    "failed",
    "tool_failures",
    "rejections",
    "cost",
    "unpriced",
)


class Tile(NamedTuple):
    title: str
    value: str
    detail: str


def dashboard(period: Period, **where: Any) -> dict[str, Any]:
    steps = over_time(period, **where)
    total = total_of(steps.values(), period, **where)
    if not total["runs"]:
        return {}
    return {
        "tiles": _tiles(total),
        "charts": _charts([period.label(step) for step in steps], list(steps.values())),
        "outcomes": [
            (label, as_number(count), as_percent(count / total["runs"]))
            for label, count in total.outcomes()
            if count
        ],
    }


def table_cells(tally: Tally) -> list[str]:
    return [
        as_number(tally["runs"]),
        as_number(tally["people"]),
        _shown(tally.success, as_percent),
        as_number(tally["failed"]),
        as_number(tally["tool_failures"]),
        as_number(tally["rejections"]),
        _shown(tally.dollars, as_dollars),
    ]


def _shown(value: float | None, show: Callable[[float], str]) -> str:
    return MISSING if value is None else show(value)


def _as_latency(seconds: float) -> str:
    """Of the first bucket, only the upper bound is known."""
    is_in_first = seconds == min(LATENCY_BUCKETS.values())
    return _("under %s") % as_seconds(seconds) if is_in_first else as_seconds(seconds)


def _tiles(total: Tally) -> list[Tile]:
    words = {name: as_number(float(value)) for name, value in total.items()}
    words["ended"] = as_number(total.ended)
    words["tokens"] = as_number(total["input_tokens"] + total["output_tokens"])
    words["slow"] = _shown(total.percentile(0.95), _as_latency)
    cost = _("Tokens: %(tokens)s")
    if total["unpriced"]:
        cost = _("Tokens: %(tokens)s. Runs of unknown cost: %(unpriced)s")
    tiles = [
        (_("Runs"), words["runs"], _("People: %(people)s")),
        (_("Went well"), _shown(total.success, as_percent), _("%(outcome_success)s of %(ended)s")),
        (_("Errors"), _shown(total.error_rate, as_percent), _("%(failed)s of %(ended)s")),
        (
            _("Tool failures"),
            _shown(total.tool_failure_rate, as_percent),
            _("%(tool_failures)s of %(tool_calls)s"),
        ),
        (_("Approvals asked for"), words["approvals"], _("Rejected: %(rejections)s")),
        (
            _("Rating out of 5"),
            _shown(total.rating, as_number),
            _("Ratings: %(ratings)s. Thumbs: %(likes)s up, %(dislikes)s down"),
        ),
        (
            _("Median latency"),
            _shown(total.percentile(0.5), _as_latency),
            _("95th percentile: %(slow)s"),
        ),
        (_("Cost"), _shown(total.dollars, as_dollars), cost),
    ]
    return [Tile(title, value, detail % words) for title, value, detail in tiles]


def _charts(labels: Sequence[str], steps: Sequence[Tally]) -> list[Chart]:
    def series(name: str, read: Callable[[Tally], Any], colour: Colour = "first") -> Series:
        return Series(name, [read(step) for step in steps], colour)

    runs = [
        series(_("Went well"), lambda t: t["outcome_success"], "good"),
        series(_("Fell short"), lambda t: t.ended - t["outcome_success"] - t["failed"], "warn"),
        series(_("Failed"), lambda t: t["failed"], "bad"),
        series(_("Not ended"), lambda t: t["outcome_open"], "plain"),
    ]
    failures = [
        series(_("Runs"), lambda t: t.error_rate, "bad"),
        series(_("Tool calls"), lambda t: t.tool_failure_rate, "warn"),
    ]
    latency = [
        series(_("Median"), lambda t: t.percentile(0.5)),
        series(_("95th percentile"), lambda t: t.percentile(0.95), "second"),
    ]
    approvals = [
        series(_("Not rejected"), lambda t: max(t["approvals"] - t["rejections"], 0)),
        series(_("Rejected"), lambda t: t["rejections"], "bad"),
    ]
    thumbs = [
        series(_("Up"), lambda t: t["likes"], "good"),
        series(_("Down"), lambda t: t["dislikes"], "bad"),
    ]
    tokens = [
        series(_("Input"), lambda t: t["input_tokens"]),
        series(_("Output"), lambda t: t["output_tokens"], "second"),
    ]
    charts = [
        Chart(_("Runs"), labels, runs, "bars"),
        Chart(_("Failure rate"), labels, failures, show=as_percent),
        Chart(_("Latency"), labels, latency, show=_as_latency),
        Chart(_("Approvals"), labels, approvals, "bars"),
        Chart(_("Tokens"), labels, tokens, "bars"),
        Chart(_("Cost"), labels, [series(_("Cost"), lambda t: t.dollars)], "bars", as_dollars),
        Chart(_("Thumbs"), labels, thumbs, "bars"),
        Chart(_("Rating"), labels, [series(_("Rating"), lambda t: t.rating)], axis=RATING_AXIS),
    ]
    return [chart for chart in charts if any(any(each.values) for each in chart.series)]
