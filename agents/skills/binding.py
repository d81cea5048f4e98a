from django.core.exceptions import ValidationError
from django.db import transaction

from agents.models import SkillBinding
from agents.publishing import lock_as_editor
from config.accounts.caller import Caller
from config.core.edits import acting_as
from config.core.errors import Problems
from skills.models import Skill


@transaction.atomic
def bind_skill(agent_id: int, skill: Skill, *, actor: Caller) -> None:
    """Give the draft this version, in place of another version of the same skill."""
    agent = lock_as_editor(agent_id, actor)
    binding = agent.skill_bindings.filter(skill__in=skill.versions()).first()
    binding = binding or SkillBinding(agent=agent)
    binding.skill = skill
    try:
        binding.clean()
    except ValidationError as error:
        raise Problems(error.messages) from None
    with acting_as(actor.username):
        binding.save()


@transaction.atomic
def unbind_skill(agent_id: int, skill: Skill, *, actor: Caller) -> None:
    with acting_as(actor.username):
        lock_as_editor(agent_id, actor).skill_bindings.filter(skill=skill).delete()
