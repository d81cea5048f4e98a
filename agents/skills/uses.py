"""Where a skill is used. What is in use can be neither purged nor deleted."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.models import PinnedSkill, SkillBinding
from agents.uses import reviews_that
from config.core.console.uses import describes_use_by, finds_uses_of
from skills.models import Skill, SkillSource


@describes_use_by(SkillBinding)
def _draft(binding: SkillBinding) -> str:
    draft = _("The draft of %s") % binding.agent.slug
    return f"{draft}: {binding.skill}"


@describes_use_by(PinnedSkill)
def _version(pinned: PinnedSkill) -> str:
    return _("The published version %s") % pinned


@finds_uses_of(Skill)
def _needing_skill(skill: Skill) -> Iterator[str]:
    return reviews_that(lambda s: any(pin.key == skill.key for pin in s.skills), skill.digest)


@finds_uses_of(SkillSource)
def _needing_source(source: SkillSource) -> Iterator[str]:
    return reviews_that(lambda s: any(pin.source == source.name for pin in s.skills), source.name)
