"""What this package's REST calls share."""

from django.shortcuts import get_object_or_404
from rest_framework.request import Request

from agents.models import Agent
from config.accounts.api import caller_of
from config.accounts.caller import Caller
from config.accounts.roles import ROLES


def agent_and_caller(request: Request, slug: str) -> tuple[Agent, Caller]:
    """Every role may look at every agent."""
    (caller := caller_of(request)).require_role(*ROLES)
    return get_object_or_404(Agent, slug=slug), caller
