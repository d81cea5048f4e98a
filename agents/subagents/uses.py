"""An agent cannot be deleted while a draft, a version or a pending review hands work to it."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.models import Agent, Subagent
from agents.snapshot import Snapshot
from agents.uses import releases_that
from config.core.console.uses import describes_use_by, finds_uses_of


@describes_use_by(Subagent)
def _in_a_draft(row: Subagent) -> str:
    return _("%s has it as a sub-agent") % (_("The draft of %s") % row.agent.slug)


@finds_uses_of(Agent)
def _in_releases(agent: Agent) -> Iterator[str]:
    def needs(snapshot: Snapshot) -> bool:
        return any(pin.agent == agent.slug for pin in snapshot.subagents)

    return (_("%s has it as a sub-agent") % use for use in releases_that(needs, agent.slug))
