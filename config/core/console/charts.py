"""Small charts, drawn on the server as SVG. Each also holds its figures as a table.

    chart = Chart(_("Success"), ["2 May", "3 May"], [Series("v1", [0.9, None])], show=as_percent)

Pass it to a template and write `{{ chart.html }}`, inside `<div class="cs-charts">` for a grid.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from django.template.loader import render_to_string
from django.utils.formats import number_format
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

Colour = Literal["first", "second", "good", "warn", "bad", "plain"]
Row = tuple[str, list[str]]

WIDTH, HEIGHT = 440, 160
LEFT, RIGHT, TOP, BOTTOM = 58, 432, 10, 138
MOST_LABELS = 5
RATING_AXIS = (1, 5)
MISSING = "\N{EN DASH}"


def as_number(value: float) -> str:
    """Whole from 100 on, and otherwise to three significant digits."""
    if abs(value) >= 100 or value == int(value):
        return number_format(round(value), force_grouping=True)
    places = 2 - math.floor(math.log10(abs(value)))
    return number_format(f"{value:.{places}f}".rstrip("0").rstrip("."))


def as_percent(share: float) -> str:
    """Only none is 0%, and only all is 100%."""
    if 0 < share < 0.001:
        return f"<{as_percent(0.001)}"
    if 0.999 < share < 1:
        return f">{as_percent(0.999)}"
    return f"{as_number(round(share * 100, 1))}%"


def as_seconds(seconds: float) -> str:
    return f"{as_number(round(seconds, 2))} s"


def as_dollars(amount: float) -> str:
    if 0 < amount < 0.1:
        return f"${as_number(amount)}"
    return f"${number_format(f'{amount:.2f}', force_grouping=True)}"


@dataclass(frozen=True, slots=True)
class Series:
    name: Any
    values: Sequence[float | None]
    """One for each label, none negative. None leaves a gap."""
    colour: Colour = "first"


@dataclass(frozen=True)
class Chart:
    title: Any
    labels: Sequence[str]
    series: Sequence[Series]
    kind: Literal["lines", "bars"] = "lines"
    """Bars are stacked."""
    show: Callable[[float], str] = as_number
    axis: tuple[float, float] | None = None
    """The lowest and highest value, for lines on a fixed scale."""

    def html(self) -> SafeString:
        foot, top = self.axis or (0, self._top())
        levels, rows = (foot, (foot + top) / 2, top), list(self._rows())
        context = {
            "chart": self,
            "box": f"0 0 {WIDTH} {HEIGHT}",
            "left": LEFT,
            "right": RIGHT,
            "levels": [(f"{self._y(level, top):.1f}", self._level(level)) for level in levels],
            "ticks": list(self._ticks()),
            "shapes": [(each.colour, path) for each, path in self._shapes(top)],
            "slots": self._slots(rows),
            "rows": _table_rows(rows),
        }
        return render_to_string("admin/console/chart.html", context)

    @property
    def _slot_width(self) -> float:
        return (RIGHT - LEFT) / max(len(self.labels), 1)

    def _x(self, index: int) -> float:
        return LEFT + (index + 0.5) * self._slot_width

    def _y(self, value: float, top: float) -> float:
        foot = self.axis[0] if self.axis else 0
        return BOTTOM - (BOTTOM - TOP) * (value - foot) / (top - foot)

    def _top(self) -> float:
        """A round figure, with a round half, that nothing exceeds."""
        columns = zip(*(each.values for each in self.series), strict=True)
        combine: Any = sum if self.kind == "bars" else max
        highest = max((combine(value or 0 for value in column) for column in columns), default=0)
        if highest <= 0:
            return 1 if self.show is as_percent else 2
        power = 10 ** math.floor(math.log10(highest))
        return next(step * power for step in (1, 2, 4, 6, 8, 10) if step * power >= highest)

    def _level(self, value: float) -> str:
        is_long = self.show is as_number and value >= 500_000
        return _("%s M") % as_number(value / 1e6) if is_long else self.show(value)

    def _ticks(self) -> Iterator[tuple[str, str]]:
        every = math.ceil(len(self.labels) / MOST_LABELS) or 1
        for index in range((every - 1) // 2, len(self.labels), every):
            if self._x(index) < RIGHT - 15:
                yield f"{self._x(index):.1f}", self.labels[index]

    def _rows(self) -> Iterator[Row]:
        for label, *values in zip(self.labels, *(e.values for e in self.series), strict=True):
            yield label, [MISSING if value is None else self.show(value) for value in values]

    def _slots(self, rows: list[Row]) -> SafeString:
        """Unseen columns that give their figures to a pointer."""
        names, width = [str(each.name) for each in self.series], self._slot_width
        slots = (
            (
                f"{LEFT + index * width:.1f}",
                f"{width:.1f}",
                BOTTOM,
                "\n".join([label, *map("{}: {}".format, names, cells)]),
            )
            for index, (label, cells) in enumerate(rows)
        )
        markup = '<rect x="{}" width="{}" height="{}"><title>{}</title></rect>'
        return format_html_join("", markup, slots)

    def _shapes(self, top: float) -> Iterator[tuple[Series, str]]:
        floors = [0.0] * len(self.labels)
        for each in self.series:
            parts = self._bars(each, top, floors) if self.kind == "bars" else self._line(each, top)
            yield each, "".join(parts)

    def _bars(self, series: Series, top: float, floors: list[float]) -> Iterator[str]:
        width = min(self._slot_width * 0.75, 36)
        for index, value in enumerate(series.values):
            if value:
                foot, head = self._y(floors[index], top), self._y(floors[index] + value, top)
                floors[index] += value
                left = self._x(index) - width / 2
                yield f"M{left:.1f} {foot:.1f}V{head:.1f}h{width:.1f}V{foot:.1f}z"

    def _line(self, series: Series, top: float) -> Iterator[str]:
        for is_gap, stretch in groupby(enumerate(series.values), lambda point: point[1] is None):
            if not is_gap:
                points = [
                    f"{self._x(i):.1f} {self._y(value or 0, top):.1f}" for i, value in stretch
                ]
                dot = "m-1 0a1 1 0 1 0 2 0a1 1 0 1 0 -2 0" if len(points) == 1 else ""
                yield f"M{'L'.join(points)}{dot}"


def _table_rows(rows: list[Row]) -> SafeString:
    """Not left to the template, whose loops are slow over the thousands of cells of a page."""
    cell = '<td class="cs-figure">{}</td>'
    joined = ((label, format_html_join("", cell, zip(cells))) for label, cells in rows)
    return format_html_join("", '<tr><th scope="row">{}</th>{}</tr>', joined)
