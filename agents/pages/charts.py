"""A card's chart. Its shapes are SVG that stretches, and its words HTML, legible at any width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby
from typing import Any
from unicodedata import east_asian_width

from django.template.loader import render_to_string
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from agents.pages.components import Card
from agents.pages.values import Cell

MAX_SERIES = 8
MAX_LYING_BARS = 30
MAX_DOTS = 40
AXIS_LETTERS = 40
"""About as many as fit under a chart on a phone."""
SIDE = 1000
"""Of the square in which shapes are drawn."""

Figures = Sequence[Decimal | None]


@dataclass(frozen=True, slots=True)
class Scale:
    """Round levels, lowest first, that take in every figure and zero."""

    levels: list[Decimal]

    @classmethod
    def of(cls, figures: list[Decimal]) -> "Scale":
        low, high = min([Decimal(0), *figures]), max([Decimal(0), *figures])
        if low == high:
            return cls([Decimal(0), Decimal(1)])
        rough = (high - low) / 5
        steps = (Decimal(digit).scaleb(rough.adjusted()) for digit in (1, 2, 5, 10))
        step = next(step for step in steps if step >= rough).normalize()
        return cls([step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)])

    def along(self, figure: Decimal | int) -> float:
        return float(SIDE * (figure - self.levels[0]) / (self.levels[-1] - self.levels[0]))

    def length(self, figure: Decimal) -> float:
        """However small, only zero is drawn as nothing."""
        length = self.along(figure) - self.along(0)
        return math.copysign(max(abs(length), 4), figure) if figure else 0

    def names(self) -> list[str]:
        is_long = any(len(f"{level:f}") > 13 for level in self.levels)
        return [
            format(level, ".3g" if is_long else ",f") if level else "0" for level in self.levels
        ]


def chart_html(card: Card, rows: Sequence[Sequence[Cell]]) -> SafeString | None:
    """None if there is no figure to draw."""
    names = [column.label for column in card.columns[1 : MAX_SERIES + 1]]
    series = [[_figure(row[at]) for row in rows] for at in range(1, len(names) + 1)]
    if not (figures := [figure for each in series for figure in each if figure is not None]):
        return None
    scale, labels = Scale.of(figures), [row[0].text for row in rows]
    fitting = max(AXIS_LETTERS // (max(map(_width, labels)) + 1), 2)
    context: dict[str, Any] = {"card": card, "names": names, "side": SIDE}
    if card.view == "bar" and fitting < len(rows) <= MAX_LYING_BARS:
        context |= {"lying": list(_lying_bars(rows, series, scale)), "zero": _at(scale.along(0))}
    else:
        draw = _bars if card.view == "bar" else _lines
        context |= {
            "levels": scale.names()[::-1],
            "grid": "".join(f"M0 {_y(scale, level)}H{SIDE}" for level in scale.levels),
            "zero": _y(scale, 0),
            "paths": list(draw(series, scale)),
            "dots": list(_dots(series, scale)) if card.view == "line" else (),
            "slots": _slots(rows, names),
            "is_sparse": len(rows) > fitting,
            "ticks": labels if len(rows) <= fitting else _some(labels, fitting),
        }
    return render_to_string("pages/card_chart.html", context)


def _figure(cell: Cell) -> Decimal | None:
    return Decimal(cell.value) if cell.value and not cell.problem else None


def _width(label: str) -> int:
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in label)


def _some(labels: list[str], fitting: int) -> list[str]:
    """The two ends, and the middle if there is room."""
    return [labels[0], *([labels[len(labels) // 2]] if fitting > 2 else []), labels[-1]]


def _at(position: float) -> str:
    return f"{position:.1f}"


def _x(index: int, count: int) -> str:
    return _at(SIDE * (index + 0.5) / count)


def _y(scale: Scale, figure: Decimal | int) -> str:
    return _at(SIDE - scale.along(figure))


def _bars(series: Sequence[Figures], scale: Scale) -> Iterator[str]:
    slot = SIDE / len(series[0])
    width = min(slot * 0.72 / len(series), 110)
    for number, figures in enumerate(series):
        indent = (slot - width * len(series)) / 2 + width * (number + 0.04)
        yield "".join(
            f"M{at * slot + indent:.2f} {_y(scale, 0)}v{-scale.length(figure):.1f}"
            f"h{width * 0.92:.2f}V{_y(scale, 0)}z"
            for at, figure in enumerate(figures)
            if figure
        )


def _points(figures: Figures, scale: Scale) -> list[str]:
    return [
        "" if figure is None else f"{_x(at, len(figures))} {_y(scale, figure)}"
        for at, figure in enumerate(figures)
    ]


def _lines(series: Sequence[Figures], scale: Scale) -> Iterator[str]:
    """A point with no figure leaves a gap."""
    for figures in series:
        stretches = groupby(_points(figures, scale), bool)
        yield "".join(f"M{'L'.join(points)}h0" for is_drawn, points in stretches if is_drawn)


def _dots(series: Sequence[Figures], scale: Scale) -> Iterator[str]:
    for figures in series if len(series[0]) <= MAX_DOTS else ():
        yield "".join(f"M{point}h0" for point in _points(figures, scale) if point)


def _slots(rows: Sequence[Sequence[Cell]], names: list[str]) -> SafeString:
    """Unseen columns that give their figures to a pointer."""
    width = SIDE / len(rows)
    slots = (
        (
            _at(at * width),
            _at(width),
            SIDE,
            "\n".join([label.text, *map("{}: {.text}".format, names, cells)]),
        )
        for at, (label, *cells) in enumerate(rows)
    )
    return format_html_join(
        "", '<rect x="{}" width="{}" height="{}"><title>{}</title></rect>', slots
    )


def _lying_bars(
    rows: Sequence[Sequence[Cell]], series: Sequence[Figures], scale: Scale
) -> Iterator[tuple[str, list[tuple[Cell, str]]]]:
    """For labels that are too long to stand side by side."""
    zero = _at(scale.along(0))
    for (label, *cells), *figures in zip(rows, *series, strict=True):
        paths = [f"M{zero} 0h{scale.length(f):.1f}v1H{zero}z" if f else "" for f in figures]
        yield label.text, list(zip(cells, paths, strict=False))
