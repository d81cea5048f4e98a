"""Present use as HTML: in the console, and on a person's profile."""

from typing import Any

from django.template.loader import render_to_string

from agents.llm.budgets.limits import Scope
from agents.llm.budgets.meters import Standing
from agents.llm.budgets.use import use_by_person
from agents.llm.budgets.wording import figure, terms
from config.accounts.caller import present_caller
from config.accounts.profile_sections import profile_section
from config.accounts.sign_in import SignedInRequest


def gauge(standing: Standing) -> dict[str, Any]:
    limit = standing.limit
    return {
        "standing": standing,
        "limit": limit,
        "terms": terms(limit),
        "used": figure(standing.used, limit.measure),
        "is_shared": limit.scope == Scope.GROUP,
    }


@profile_section
def own_use(request: SignedInRequest) -> str:
    caller, stamp = present_caller(request.user.pk)
    gauges = list(map(gauge, use_by_person(stamp, caller)))
    return render_to_string("agents/budgets/profile.html", {"gauges": gauges}, request)
