from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Agent, SkillBinding
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core.edits import acting_as
from config.core.errors import Forbidden, Problems
from skills.models import Skill


@transaction.atomic
def bind_skill(agent_id: int, skill: Skill, *, actor: Caller) -> None:
    """Give the draft this version, in place of another version of the same skill."""
    agent = _editable(agent_id, actor)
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
        _editable(agent_id, actor).skill_bindings.filter(skill=skill).delete()


def _editable(agent_id: int, actor: Caller) -> Agent:
    agent = lock_agent(agent_id)
    if not agent.can_be_edited_by(actor):
        raise Forbidden(_("Only its owners can edit the agent “%s”.") % agent.slug)
    return agent
