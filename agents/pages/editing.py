"""Changing the page of an agent's draft."""

from collections.abc import Sequence

from agents.models import Agent, PageComponent
from agents.pages.components import Component
from config.core import exact_json


def set_components(agent: Agent, page: Sequence[Component]) -> None:
    """Make the rows equal to the page. The caller holds the agent's lock and may edit it."""
    rows = {row.name: row for row in agent.components.all()}
    for position, component in enumerate(page):
        row = rows.pop(component.name, None) or PageComponent(agent=agent, name=component.name)
        if row.pk is None or row.position != position or not _same(row.as_component(), component):
            row.position, row.settings = position, component.model_dump(exclude={"name"})
            row.save()
    for row in rows.values():
        row.delete()


def _same(one: Component, other: Component) -> bool:
    # As JSON, because to Python true equals 1, and 1.50 equals 1.5.
    return exact_json.encode(one.model_dump()) == exact_json.encode(other.model_dump())
