"""Sections that higher packages add to the profile page."""

from collections.abc import Callable

from config.accounts.sign_in import SignedInRequest

Section = Callable[[SignedInRequest], str]

_sections: list[Section] = []


def profile_section(draw: Section) -> Section:
    _sections.append(draw)
    return draw


def sections_for(request: SignedInRequest) -> list[str]:
    return [draw(request) for draw in _sections]
