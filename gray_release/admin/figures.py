"""A comparison as the rows of a table, and as charts."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.translation import gettext_lazy as _

from config.core.console.charts import (
    MISSING,
    RATING_AXIS,
    Chart,
    Series,
    as_dollars,
    as_number,
    as_percent,
    as_seconds,
)
from gray_release.comparison import Comparison, Side
from gray_release.intervals import Estimate

Show = Callable[[float], str]


def _as_time(milliseconds: float) -> str:
    return as_seconds(milliseconds / 1000)


def _as_points(share: float) -> str:
    return _("%s points") % as_number(round(share * 100, 1))


_MEASURES: dict[str, tuple[Any, Show]] = {
    "success": (_("Runs that went well"), as_percent),
    "tool_failures": (_("Tool calls that failed"), as_percent),
    "rejections": (_("Approvals that were rejected"), as_percent),
    "thumbs_up": (_("Thumbs that were up"), as_percent),
    "rating": (_("Rating, of 5"), as_number),
    "median_ms": (_("Latency, median"), _as_time),
    "p95_ms": (_("Latency, 95th percentile"), _as_time),
    "mean_ms": (_("Latency, mean"), _as_time),
    "tokens": (_("Tokens per run"), as_number),
    "cost": (_("Cost per run"), as_dollars),
}


class Cell(NamedTuple):
    value: str
    interval: str = ""


def table_rows(comparison: Comparison) -> Iterator[tuple[Any, list[Cell]]]:
    sides = comparison.stable, comparison.candidate
    yield _("Users"), [*(Cell(as_number(side.users)) for side in sides), Cell("")]
    yield _("Runs"), [*(Cell(as_number(side.runs)) for side in sides), Cell("")]
    for name, (label, show) in _MEASURES.items():
        if name in comparison.difference:
            change = _signed(_as_points if show is as_percent else show)
            cells = [_cell(side.measures[name], show) for side in sides]
            yield label, [*cells, _cell(comparison.difference[name], change)]


def _signed(show: Show) -> Show:
    def with_sign(value: float) -> str:
        size = show(abs(value))
        return size if size == show(0) else ("+" if value > 0 else "\N{MINUS SIGN}") + size

    return with_sign


def _cell(estimate: Estimate | None, show: Show) -> Cell:
    if estimate is None:
        return Cell(MISSING)
    if estimate.low is None or estimate.high is None:
        return Cell(show(estimate.value))
    ends = {"low": show(estimate.low), "high": show(estimate.high)}
    return Cell(show(estimate.value), _("%(low)s to %(high)s") % ends)


def charts(comparison: Comparison) -> Iterator[Chart]:
    """Of the measures that have any figure."""
    starts = [timezone.localtime(period.start) for period in comparison.stable.over_time]
    pattern = "H:i" if starts[-1] - starts[0] < timedelta(days=1) else "j M H:i"
    labels = [format_date(start, pattern) for start in starts]
    counts = {"users": (_("Users"), as_number), "runs": (_("Runs"), as_number)}
    for name, (title, show) in (counts | _MEASURES).items():
        series = [
            Series(f"v{comparison.stable.version}", _values(comparison.stable, name), "first"),
            Series(
                f"v{comparison.candidate.version}", _values(comparison.candidate, name), "second"
            ),
        ]
        if any(value is not None for each in series for value in each.values):
            axis = RATING_AXIS if name == "rating" else None
            yield Chart(title, labels, series, show=show, axis=axis)


def _values(side: Side, name: str) -> list[float | None]:
    return [
        {"users": period.users, "runs": period.runs, **period.measures}.get(name)
        for period in side.over_time
    ]
