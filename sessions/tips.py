"""Advice for an agent's users. Packages above this one register where it comes from."""

from collections.abc import Callable, Iterable
from typing import Literal

Reader = Literal["requesters", "approvers"]
Source = Callable[[str, Reader, str | None], Iterable[str]]
"""Takes an agent's slug, who reads, and the key of the tool in question, if there is one."""

MAX_SHOWN = 5

_sources: list[Source] = []


def tip_source(source: Source) -> Source:
    _sources.append(source)
    return source


def tips_for(slug: str, reader: Reader, tool: str | None = None) -> list[str]:
    tips = dict.fromkeys(tip for source in _sources for tip in source(slug, reader, tool))
    return list(tips)[:MAX_SHOWN]
