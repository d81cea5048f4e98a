"""What needs attention, at the top of the home page. Any app's `admin` package can add to it:

    @needs_attention(order=35)
    def canaries(request):
        yield Concern(_("A canary is failing"), page_of(canary), icon="science", tone="bad")

A source yields only what the person may see, in a fixed number of queries.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

from config.core.console.home import home_panel
from config.core.console.markup import Tone

SHOWN_AT_FIRST = 4
"""Of each source, so that one of them cannot bury the others. The rest are folded away."""


@dataclass(frozen=True, slots=True)
class Concern:
    text: str
    path: str
    """Where it is dealt with."""
    icon: str
    tone: Tone = "warn"
    detail: str = ""


Source = Callable[[HttpRequest], Iterable[Concern]]
_sources: list[tuple[int, Source]] = []


def needs_attention(*, order: int) -> Callable[[Source], Source]:
    def register(source: Source) -> Source:
        _sources.append((order, source))
        _sources.sort(key=lambda entry: entry[0])
        return source

    return register


@home_panel("admin/console/attention.html", order=7)
def attention(request: HttpRequest) -> dict[str, Any]:
    found = filter(None, (list(source(request)) for _order, source in _sources))
    return {"groups": [(each[:SHOWN_AT_FIRST], each[SHOWN_AT_FIRST:]) for each in found]}
