from typing import Any

from django import template

from agents.models import Agent
from evolution.judging.calibration import untrusted_judges
from evolution.models import EvalSettings

register = template.Library()


@register.inclusion_tag("evolution/judging/trust.html")
def judge_trust(agent: Agent) -> dict[str, Any]:
    """A warning for any page with a judge's scores, unless its judges are trusted."""
    return {"agent": agent, "doubts": untrusted_judges(EvalSettings.of(agent))}
