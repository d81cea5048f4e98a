"""Changing the page of an agent's draft."""

from collections.abc import Sequence

from agents.models import Agent, PageComponent
from agents.pages.components import Component


def set_components(agent: Agent, page: Sequence[Component]) -> None:
    """Make the rows equal to the page. The caller holds the agent's lock and may edit it."""
    rows = {row.name: row for row in agent.components.all()}
    for position, component in enumerate(page):
        settings = component.model_dump(exclude={"name"})
        row = rows.pop(component.name, None) or PageComponent(agent=agent, name=component.name)
        if row.pk is None or (row.position, row.as_component()) != (position, component):
            row.position, row.settings = position, settings
            row.save()
    for row in rows.values():
        row.delete()
