"""The key `page` of agent.yaml."""

from decimal import Decimal
from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import BeforeValidator

from agents.bundles.changes import Changes
from agents.bundles.places import KeyPath, Place
from agents.drafts import snapshot_draft
from agents.models import Agent
from agents.pages.checks import problems_by_component
from agents.pages.components import Page
from agents.pages.editing import set_components
from agents.pages.words import page_changes

PAGE = "page"


def _limits_as_text(page: Any) -> Any:
    """A limit is kept as typed, and `minimum: 0.10` should need no quotes."""
    for component in _mappings_in(page):
        for field in _mappings_in(component.get("fields")):
            for key in ("minimum", "maximum"):
                if type(limit := field.get(key)) is int or isinstance(limit, Decimal):
                    field[key] = format(Decimal(limit), "f")
    return page


def _mappings_in(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


WrittenPage = Annotated[Page, BeforeValidator(_limits_as_text)]


def as_written(path: KeyPath) -> KeyPath:
    """Pydantic puts a component's kind into the path of a fault, but it is no key of the file."""
    return (*path[:2], *path[3:]) if path[:1] == (PAGE,) else path


def exported_page(page: Page) -> list[dict[str, Any]]:
    return [
        {"kind": each.kind, "name": each.name, **each.model_dump(exclude_defaults=True)}
        for each in page
    ]


def import_page(agent: Agent, page: Page, changes: Changes) -> None:
    before = tuple(row.as_component() for row in agent.components.all())
    set_components(agent, page)
    for label, was, now in page_changes(before, page):
        if was is None:
            changes.made.append(_("Added to the page: %s") % label)
        elif now is None:
            changes.made.append(_("Removed from the page: %s") % label)
        else:
            changes.made.append(_("Changed on the page: %s") % label)


def place_page_problems(agent: Agent, place: Place, changes: Changes, *, publish: bool) -> None:
    """A draft may have them, as it may in the designer."""
    draft = snapshot_draft(agent)
    positions = {component.name: at for at, component in enumerate(draft.page)}
    found = changes.problems if publish else changes.notices
    for name, problem in problems_by_component(draft):
        found.append((place / PAGE / positions[name]).says(problem))
