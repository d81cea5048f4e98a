"""Who may see and change an agent's cases, and who may evaluate it.

Whoever can tune the agent never reads its hidden tier. That includes administrators and commands,
which can edit every agent.
"""

from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.roles import CASE_CURATORS, PUBLISHERS, ROLES
from config.core import audit
from config.core.errors import Forbidden
from evolution.models import EvalCase
from sessions.models import Run


def may_read_hidden(agent: Agent, caller: Caller) -> bool:
    return caller.has_role(CASE_CURATORS) and not agent.can_be_edited_by(caller)


def visible_cases(agent: Agent, caller: Caller) -> QuerySet[EvalCase]:
    """Those whose content, and whose results, this person may read."""
    cases = EvalCase.objects.filter(agent=agent)
    if not caller.has_role(*ROLES):
        return cases.none()
    if not may_read_hidden(agent, caller):
        cases = cases.exclude(tier=EvalCase.Tier.HIDDEN)
    if not caller.may_read_conversations:
        cases = cases.filter(Q(source_run=None) | Q(source_run__user=caller.id))
    return cases


def may_evaluate(agent: Agent, caller: Caller) -> bool:
    return agent.can_be_edited_by(caller) or caller.has_role(PUBLISHERS)


def require_evaluator(agent: Agent, caller: Caller) -> None:
    if not may_evaluate(agent, caller):
        raise Forbidden(_("Only its owners and publishers can evaluate “%s”.") % agent.slug)


def may_keep_cases(agent: Agent, caller: Caller) -> bool:
    is_curator = caller.has_role(CASE_CURATORS) and caller.has_role(*ROLES)
    return is_curator or agent.can_be_edited_by(caller)


def require_case_keeper(agent: Agent, caller: Caller) -> None:
    if not may_keep_cases(agent, caller):
        message = _("Only its owners and the group case_curators can change the cases of “%s”.")
        raise Forbidden(message % agent.slug)


def may_read_run(run: Run, caller: Caller) -> bool:
    return run.user_id == caller.id or caller.may_read_conversations


def record_reading(agent: Agent, caller: Caller, runs: Iterable[Run | None], where: str) -> None:
    if others := [str(run.pk) for run in runs if run and run.user_id != caller.id]:
        details = {"runs": others, "where": where}
        audit.record("conversation.read", agent, actor=caller.username, details=details)
