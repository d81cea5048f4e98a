"""Integrators manage every budget. An agent's editors can add limits of their own to it."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.models import Budget
from config.accounts.caller import Caller
from config.accounts.roles import INTEGRATORS
from config.core.edits import acting_as
from config.core.errors import Forbidden

OPEN_TO_EDITORS = (Budget.Scope.AGENT, Budget.Scope.EVERYONE)
"""These replace no other budget, so adding one lifts nothing."""


def may_change(budget: Budget, caller: Caller) -> bool:
    return caller.has_role(INTEGRATORS) or (
        budget.editors_may_change and _is_within_reach(budget, caller)
    )


def _is_within_reach(budget: Budget, editor: Caller) -> bool:
    agent = budget.agent
    return budget.scope in OPEN_TO_EDITORS and agent is not None and agent.can_be_edited_by(editor)


def require_may_change(budget: Budget, actor: Caller) -> None:
    """It locks the stored row, which is the one that counts."""
    stored = Budget.objects.select_for_update(no_key=True).filter(pk=budget.pk).first()
    if stored and not may_change(stored, actor):
        raise Forbidden(_("Only an integrator can change this budget."))


@transaction.atomic
def save_budget(budget: Budget, *, actor: Caller) -> None:
    require_may_change(budget, actor)
    budget.editors_may_change = not actor.has_role(INTEGRATORS)
    if not may_change(budget, actor):
        raise Forbidden(_("You can limit only an agent that you edit: in all, or for each person."))
    with acting_as(actor.username):
        budget.save()


@transaction.atomic
def delete_budget(budget: Budget, *, actor: Caller) -> None:
    require_may_change(budget, actor)
    with acting_as(actor.username):
        budget.delete()
