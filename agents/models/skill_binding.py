from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.models.agent import Agent
from agents.models.version import AgentVersion
from agents.snapshot import SkillPin
from config.core.versioned import VersionedModel, history
from skills.models import Skill

MAX_SKILLS = 100


class SkillBinding(VersionedModel):
    """One version of a skill in a draft. A newer version never replaces it by itself."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="skill_bindings")
    skill = models.ForeignKey(
        Skill, models.PROTECT, related_name="bindings", verbose_name=_("skill")
    )

    history = history()

    class Meta:
        db_table = "ac_agent_skill"
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "skill"], name="one_binding_per_skill")
        ]
        verbose_name = _("skill")
        verbose_name_plural = _("skills")

    def __str__(self) -> str:
        return f"{self.agent.slug}: {self.skill}"

    def clean(self) -> None:
        others = self.agent.skill_bindings.exclude(pk=self.pk)
        if others.filter(skill__name=self.skill.name).exists():
            message = _("The agent already has a skill named “%s”. Remove that one first.")
            raise ValidationError({"skill": message % self.skill.name})
        if others.count() >= MAX_SKILLS:
            raise ValidationError({"skill": _("An agent has at most %d skills.") % MAX_SKILLS})

    def as_pin(self) -> SkillPin:
        skill = self.skill
        return SkillPin(
            source=skill.source.name,
            name=skill.name,
            version=skill.version,
            digest=skill.digest,
            description=skill.description,
        )


class PinnedSkill(models.Model):
    """Keeps a skill's content for as long as a rollback may need it."""

    version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="pinned_skills")
    skill = models.ForeignKey(Skill, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return f"{self.version}: {self.skill}"
