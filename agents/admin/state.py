"""Where an agent stands: never published, live, with a draft that differs, or stopped."""

from collections.abc import Collection
from dataclasses import dataclass

from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.translation import gettext as _

from agents.candidates import GrayPlan
from agents.drafts import snapshot_drafts
from agents.live import LiveAgent, live_agent, live_agents
from agents.models import Agent, AgentVersion
from config.accounts.caller import Caller
from config.core.console.markup import badge
from config.core.installation import read_live_stamp


@dataclass(frozen=True, slots=True)
class Candidate:
    number: int
    digest: str
    plan: GrayPlan

    @property
    def label(self) -> str:
        parts = {"number": self.number, "percent": self.plan.percent}
        if self.plan.kind == "ab_test":
            return _("A/B test v%(number)d, %(percent)d%%") % parts
        if self.plan.percent:
            return _("Canary v%(number)d, %(percent)d%%") % parts
        return _("Canary v%(number)d") % parts


def candidates_of(agent_ids: Collection[int]) -> dict[int, Candidate]:
    """Those that are running, by the agent's id."""
    running = AgentVersion.objects.filter(agent__in=agent_ids, release__status="running")
    rows = running.values_list("agent", "number", "digest", "release__settings")
    return {
        agent_id: Candidate(number, digest, GrayPlan.model_validate(plan))
        for agent_id, number, digest, plan in rows
    }


@dataclass(frozen=True, slots=True)
class Standing:
    live: LiveAgent
    draft_digest: str | None
    candidate: Candidate | None

    @property
    def badges(self) -> str:
        version = self.live.version
        shown = [badge(_("Stopped"), "bad")] if self.live.stop_reason is not None else []
        if version is None:
            shown.append(badge(_("Never published")))
        else:
            shown.append(badge(_("Live v%d") % self.live.version_number, "good"))
            if self.candidate:
                shown.append(badge(self.candidate.label, "warn"))
            if self.draft_digest not in {each.digest for each in (version, self.candidate) if each}:
                shown.append(badge(_("Draft differs"), "warn"))
        return format_html_join(" ", "{}", ((one,) for one in shown))

    def chat_path(self, caller: Caller) -> str | None:
        return _chat_path(self.live, caller)


def standings_of(agent_ids: Collection[int]) -> dict[int, Standing]:
    """In a fixed number of queries. An agent that has just been deleted is left out."""
    published = Agent.objects.filter(pk__in=agent_ids).exclude(current_version=None)
    drafts = snapshot_drafts(list(published.select_related("model")))
    digests, candidates = {pk: one.digest for pk, one in drafts.items()}, candidates_of(agent_ids)
    return {
        live.id: Standing(live, digests.get(live.id), candidates.get(live.id))
        for live in live_agents(read_live_stamp(), agent_ids)
    }


def state_badges(agent: Agent) -> str:
    return standings_of([agent.pk])[agent.pk].badges


def chat_path(agent: Agent, caller: Caller) -> str | None:
    """None unless the agent is published and open to this person."""
    return _chat_path(live_agent(read_live_stamp(), agent.slug), caller)


def _chat_path(live: LiveAgent | None, caller: Caller) -> str | None:
    if live and live.version and live.admits(caller):
        return reverse("chat-new", args=[live.slug])
    return None
