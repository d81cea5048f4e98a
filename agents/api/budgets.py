"""The REST calls for budgets, and for what has been used of them."""

from datetime import datetime

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from agents.llm.budgets.editing import require_may_change, save_budget
from agents.llm.budgets.limits import Limit
from agents.llm.budgets.meters import Standing
from agents.llm.budgets.use import use_by_person, use_of_budget
from agents.models import Budget
from config.accounts.api import caller_of
from config.accounts.resources import Resource
from config.accounts.roles import ROLES
from config.core.api import answers, page_of
from config.core.installation import read_live_stamp
from config.core.serializers import RowSerializer
from config.core.shapes import ExactNumber


class BudgetSerializer(RowSerializer):
    shown_fields = ("editors_may_change",)

    class Meta:
        model = Budget


class Budgets(Resource):
    """Limits on tokens, dollars and runs. A change takes effect at once."""

    noun = "budget"
    serializer_class = BudgetSerializer
    lookup_field = "id"

    def authorise(self, row: Budget) -> None:
        require_may_change(row, self.caller)

    def save(self, row: Budget) -> None:
        save_budget(row, actor=self.caller)


class BudgetUse(BaseModel):
    budget: int
    name: str
    scope: str
    agent: str | None
    user: str | None = Field(description="Whose use it is. Null if the budget is shared.")
    measure: str
    period: str
    amount: ExactNumber
    used: ExactNumber
    resets_at: datetime


_USES = page_of("BudgetUsePage", BudgetUse)


def _listed(uses: list[tuple[str | None, Standing]]) -> Response:
    results = [
        BudgetUse(
            budget=each.limit.budget_id,
            name=each.limit.name,
            scope=each.limit.scope,
            agent=each.limit.agent_slug,
            user=username,
            measure=each.limit.measure,
            period=each.limit.period,
            amount=each.limit.amount,
            used=each.used,
            resets_at=each.span.ends_at,
        ).model_dump()
        for username, each in uses
    ]
    return Response({"results": results, "next": None})


@extend_schema(operation_id="get_budget_use", responses=answers(_USES, 403))
@api_view(["GET"])
def budget_use(request: Request, budget_id: int) -> Response:
    """In the present period. Of a budget for each person: the 100 who have used most."""
    caller_of(request).require_role(*ROLES)
    budget = get_object_or_404(Budget, pk=budget_id)
    own = budget.user.username if budget.user else None
    uses = use_of_budget(read_live_stamp(), Limit.of(budget))
    return _listed([(username or own, standing) for username, standing in uses])


@extend_schema(operation_id="get_own_use", responses=answers(_USES))
@api_view(["GET"])
def own_use(request: Request) -> Response:
    """The caller's own budgets and their groups', and what is used of each."""
    caller = caller_of(request)
    standings = use_by_person(read_live_stamp(), caller)
    return _listed([(caller.username if s.limit.user_id else None, s) for s in standings])


urlpatterns = [
    *Budgets.urls("budgets", "int"),
    path("budgets/<int:budget_id>/use", budget_use),
    path("usage", own_use),
]
