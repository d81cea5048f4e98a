from django.db import models
from django.utils.translation import gettext_lazy as _
from pydantic import TypeAdapter

from agents.models.agent import Agent
from agents.pages.components import Component
from config.core.fields import ExactJSONField
from config.core.versioned import VersionedModel, history

_component: TypeAdapter[Component] = TypeAdapter(Component)


class PageComponent(VersionedModel):
    """One text, form, card or button of an agent's draft page."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="components")
    name = models.CharField(_("short name"), max_length=40)
    position = models.PositiveSmallIntegerField(_("position"))
    settings = ExactJSONField(_("settings"))
    """The component, less its name."""

    history = history()

    class Meta:
        db_table = "ac_agent_component"
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "name"], name="one_component_per_name")
        ]
        verbose_name = _("page component")
        verbose_name_plural = _("page components")

    def __str__(self) -> str:
        return f"{self.agent.slug}: {self.name}"

    def as_component(self) -> Component:
        return _component.validate_python({**self.settings, "name": self.name})
