"""Buttons that higher packages put on a trace's page."""

from collections.abc import Callable
from dataclasses import dataclass

from config.accounts.caller import Caller
from sessions.models import Run


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    url: str
    posts: bool = False
    """It sends a form, with the CSRF token, in place of following a link."""


Offer = Callable[[Run, Caller], Button | None]

_offers: list[Offer] = []


def trace_button(offer: Offer) -> Offer:
    """Register it from an app's `ready()`. The page behind the button checks permission itself."""
    _offers.append(offer)
    return offer


def buttons_for(run: Run, viewer: Caller) -> list[Button]:
    return [button for offer in _offers if (button := offer(run, viewer))]
