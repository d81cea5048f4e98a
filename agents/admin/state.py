"""Where an agent stands: never published, live, or live with a draft that differs."""

from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from agents.drafts import snapshot_draft
from agents.live import live_agent
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.console.markup import badge
from config.core.installation import read_live_stamp


def state_badges(agent: Agent) -> str:
    version = agent.current_version
    if version is None:
        return badge(_("Never published"))
    live = badge(_("Live v%d") % version.number, "good")
    if snapshot_draft(agent).digest == version.digest:
        return live
    return format_html("{} {}", live, badge(_("Draft differs"), "warn"))


def chat_path(agent: Agent, caller: Caller) -> str | None:
    """None unless the agent is published and open to this person."""
    live = live_agent(read_live_stamp(), agent.slug)
    return (
        reverse("chat-new", args=[agent.slug])
        if live and live.version and live.admits(caller)
        else None
    )
