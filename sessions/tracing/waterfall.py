"""Laying a trace out as rows with bars."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from django.utils import timezone

from sessions.tracing.shapes import Span
from sessions.tracing.wording import KINDS, duration, facts_of, outline_of, texts_of, title_of

LONGEST_PAUSE_SHARE = 0.3
THINNEST_PERCENT = 0.4
DEEPEST_INDENT = 6


class Scale:
    """Time as a share of the width. Pauses are shortened, or an hour's wait would hide all else."""

    def __init__(self, root: Span) -> None:
        self.now = timezone.now()
        working: Counter[datetime] = Counter()
        for span in root.walk():
            is_work = int(span.kind != "wait" and not span.children)
            working[span.started_at] += is_work
            working[span.ended_at or self.now] -= is_work
        moments, under_way, stretches = sorted(working), 0, []
        for start, end in pairwise(moments):
            under_way += working[start]
            stretches.append((end, (end - start).total_seconds(), under_way > 0))
        work = sum(seconds for _end, seconds, is_busy in stretches if is_busy)
        longest_pause = max(work * LONGEST_PAUSE_SHARE, 0.25)
        self.is_shortened, self._width = False, 0.0
        self._places = {moments[0]: 0.0}
        for end, seconds, is_busy in stretches:
            self.is_shortened |= not is_busy and seconds > longest_pause
            self._width += seconds if is_busy else min(seconds, longest_pause)
            self._places[end] = self._width

    def percent(self, moment: datetime | None) -> float:
        return 100 * self._places[moment or self.now] / (self._width or 1)


@dataclass(frozen=True)
class Row:
    span: Span
    scale: Scale
    depth: int = 0

    def children(self) -> list["Row"]:
        depth = min(self.depth + 1, DEEPEST_INDENT)
        return [Row(child, self.scale, depth) for child in self.span.children]

    def bar(self) -> dict[str, str]:
        start, end = (
            self.scale.percent(self.span.started_at),
            self.scale.percent(self.span.ended_at),
        )
        width = max(end - start, THINNEST_PERCENT)
        return {"x": f"{min(start, 100 - width):.2f}%", "width": f"{width:.2f}%"}

    def took(self) -> str:
        time = (self.span.ended_at or self.scale.now) - self.span.started_at
        return duration(time.total_seconds() * 1000)

    def kind(self) -> object:
        return KINDS[self.span.kind]

    def title(self) -> object:
        return title_of(self.span)

    def outline(self) -> str:
        return outline_of(self.span)

    def facts(self) -> list[tuple[object, object]]:
        return facts_of(self.span)

    def texts(self) -> list[tuple[object, str]]:
        return texts_of(self.span)
