"""What a designed page adds to a call: the form that it asks for, or cards and their buttons."""

from agents.pages.components import Button, Card, Form, Page
from sessions.approvals.layouts import designed_page_of
from sessions.models import Run, ToolCall
from sessions.pages.asking import asks_for_form, forms_to_ask


def page_shown_in(run: Run) -> Page:
    """A sub-agent's calls show on the page of the agent that the user talks to."""
    return designed_page_of(run.outermost)


def form_asked_by(call: ToolCall, page: Page) -> Form | None:
    return forms_to_ask(page).get(call.tool) if asks_for_form(call) else None


def cards_for(call: ToolCall, page: Page) -> list[Card]:
    return [each for each in page if isinstance(each, Card) and each.tool == call.tool]


def buttons_under(card: Card, page: Page) -> list[Button]:
    placed = (each for each in page if isinstance(each, Button) and each.area == "conversation")
    return [button for button in placed if button.card == card.name]
