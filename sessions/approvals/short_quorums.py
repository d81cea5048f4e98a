"""Which approvals cannot be given, because too few people are left to sign."""

from collections.abc import Collection, Iterator

from django.db.models import Q
from django.utils.translation import gettext as _

from agents.checks import is_out_of_reach
from agents.models import Agent, CatalogueRule
from agents.rules.sign_off import Demand
from sessions.models import ToolCall


def short_quorums(groups: Collection[str], *, without: int = 0) -> list[str]:
    """Each demand on these groups that cannot be met without the user `without`, in words."""
    distinct = dict.fromkeys((where, tool, demand.signers) for where, tool, demand in _demands())
    return [
        _("%(where)s: %(tool)s needs %(who)s.")
        % {"where": where, "tool": tool, "who": _(" and ").join(s.phrase() for s in needed)}
        for where, tool, needed in distinct
        if any(signers.group in groups for signers in needed)
        and is_out_of_reach(needed, without=without)
    ]


def _demands() -> Iterator[tuple[str, str, Demand]]:
    for agent in Agent.objects.exclude(current_version=None).select_related("current_version"):
        assert agent.current_version
        live = agent.current_version.snapshot
        yield from ((agent.name, rule.tool, rule.demand) for rule in live.approval_rules)
        yield from ((agent.name, p.key, p.approval.demand) for p in live.tools if p.approval)
    for row in CatalogueRule.objects.select_related("tool__server", "approvers", "escalate_to"):
        yield _("Catalogue rules"), row.tool.key, row.as_rule().demand
    waiting = Q(state=ToolCall.State.PENDING) | Q(review=ToolCall.Review.PENDING)
    for call in ToolCall.objects.filter(waiting, rehearsal=False):
        yield _("Waiting for approval"), call.tool, call.decision.demand
