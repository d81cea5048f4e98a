"""Whose rights the runs of an evaluation have."""

from dataclasses import replace

from django.contrib.auth.hashers import make_password

from agents.live import live_agent
from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core.installation import read_live_stamp

STAND_IN = "(evaluations)"
"""No form accepts this name. The account is inactive, so it can neither sign in nor sign."""


def is_admitted(agent: Agent, caller: Caller) -> bool:
    live = live_agent(read_live_stamp(), agent.slug)
    return live is not None and live.admits(caller)


def caller_for(agent: Agent, user: User | None) -> Caller:
    """With no person: a member of the agent's audience or, if it has none, an administrator."""
    if user:
        return Caller.of(user)
    account, _is_new = User.objects.get_or_create(
        username=STAND_IN, defaults={"is_active": False, "password": make_password(None)}
    )
    groups = frozenset(agent.audience_groups.values_list("name", flat=True))
    member = Caller(account.pk, STAND_IN, groups)
    return member if is_admitted(agent, member) else replace(member, is_superuser=True)
