from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import MAX_PROMPT_LENGTH, Agent
from agents.snapshot import SubagentPin
from config.core.fields import ExactJSONField
from config.core.versioned import VersionedModel, history


class Subagent(VersionedModel):
    """An agent as a tool: another published one, or one that is declared here."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="subagents")
    name = models.SlugField(_("short name"))
    description = models.CharField(
        _("what it is for"), max_length=1000, help_text=_("Tells the agent when to hand work over.")
    )
    published = models.ForeignKey(
        Agent,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="uses_as_subagent",
        verbose_name=_("published agent"),
    )
    prompt = models.TextField(_("instructions"), max_length=MAX_PROMPT_LENGTH, blank=True)
    tools = ExactJSONField(_("tools"), default=list, blank=True)
    """Of one that is declared here: the keys of those of the agent's tools that it gets."""

    history = history()

    class Meta:
        db_table = "ac_agent_tool"
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "name"], name="one_subagent_per_name")
        ]
        verbose_name = _("sub-agent")
        verbose_name_plural = _("sub-agents")

    def __str__(self) -> str:
        return f"{self.agent.slug}: {self.name}"

    def as_pin(self) -> SubagentPin:
        named = {"name": self.name, "description": self.description}
        if self.published is None:
            prompt = self.prompt.replace("\r\n", "\n").strip()
            return SubagentPin(**named, prompt=prompt, tools=tuple(sorted(self.tools)))
        version = self.published.current_version
        return SubagentPin(
            **named,
            agent=self.published.slug,
            version=version.number if version else 0,
            tools=version.snapshot.reachable_tools if version else (),
        )
