"""The playground's panel. Its conversation is remembered, so it outlasts a save of the draft."""

from typing import Any

from django.http import HttpRequest

from agents.models import Agent
from config.accounts.caller import Caller
from sessions.playground.conversations import Conversation, exchanges_of
from sessions.rehearsals import may_rehearse


def remember(request: HttpRequest, agent: Agent, conversation: Conversation) -> None:
    request.session[f"playground-{agent.pk}"] = conversation.model_dump(mode="json")


def panel_context(request: HttpRequest, agent: Agent) -> dict[str, Any]:
    """Without a `conversation` for someone who may not try the agent."""
    caller = Caller.of(request.user)
    if not may_rehearse(agent, caller):
        return {}
    conversation = Conversation(**request.session.get(f"playground-{agent.pk}", {}))
    return {
        "agent": agent,
        "conversation": conversation,
        "exchanges": exchanges_of(agent, conversation, caller),
        "suggestions": [line for line in agent.starter_prompts.splitlines() if line.strip()],
    }
