from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import MAX_PROMPT_LENGTH, Agent
from agents.snapshot import SubagentPin, offered_as
from config.core.fields import ExactJSONField
from config.core.text import one_line, tidy
from config.core.versioned import VersionedModel, history

MAX_SUBAGENTS = 20
MAX_DESCRIPTION_LENGTH = 1000


class Subagent(VersionedModel):
    """An agent as a tool: another published one, or one that is declared here."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="subagents")
    name = models.SlugField(_("short name"))
    description = models.CharField(
        _("what it is for"),
        max_length=MAX_DESCRIPTION_LENGTH,
        help_text=_("Tells the agent when to hand work over."),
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

    def clean(self) -> None:
        if not isinstance(self.tools, list) or not all(isinstance(k, str) for k in self.tools):
            raise ValidationError({"tools": _("List the keys of tools, such as ledger.pay.")})
        self.description, self.tools = one_line(self.description), sorted(set(self.tools))
        if self.published and (why := why_not_a_subagent(self.published, of=self.agent)):
            raise ValidationError({"published": why})
        if self.published and (self.prompt or self.tools):
            raise ValidationError(_("A published agent has its own instructions and tools."))
        others = self.agent.subagents.exclude(pk=self.pk).values_list("name", flat=True)
        if len(others) >= MAX_SUBAGENTS:
            raise ValidationError(_("An agent has at most %d sub-agents.") % MAX_SUBAGENTS)
        for other in others:
            if offered_as(other) == offered_as(self.name):
                raise ValidationError({"name": _("There is already a sub-agent “%s”.") % other})

    def as_pin(self) -> SubagentPin:
        named = {"name": self.name, "description": self.description}
        if self.published is None:
            return SubagentPin(**named, prompt=tidy(self.prompt), tools=tuple(sorted(self.tools)))
        version = self.published.current_version
        return SubagentPin(
            **named,
            agent=self.published.slug,
            version=version.number if version else 0,
            tools=version.snapshot.reachable_tools if version else (),
        )


def why_not_a_subagent(other: Agent, *, of: Agent) -> str:
    if other.pk == of.pk:
        return str(_("An agent cannot be its own sub-agent."))
    return "" if other.current_version_id else _("“%s” is not published yet.") % other.slug


def description_of(published: Agent) -> str:
    """For a sub-agent whose parent does not say what it is for."""
    assert published.current_version
    live = published.current_version.snapshot
    return one_line(live.description or live.name)
