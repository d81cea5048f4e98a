"""What people are told of a budget."""

import math
from decimal import ROUND_DOWN, Decimal

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.llm.budgets import periods
from agents.llm.budgets.limits import Limit
from agents.llm.budgets.meters import Measure, Standing
from config.core.errors import TooManyRequests

CENT = Decimal("0.01")


class OverBudget(TooManyRequests):
    code = "over_budget"


class RateLimited(OverBudget):
    code = "rate_limited"


class NoPrice(OverBudget):
    """Waiting does not help, so it names no time."""

    code = "budget_needs_price"

    def __init__(self, limit: Limit, model_name: str) -> None:
        message = _(
            "The budget “%(name)s” is in money, and the model “%(model)s” has no price. "
            "An integrator can enter one."
        )
        super().__init__(message % {"name": limit.name, "model": model_name})


def figure(amount: Decimal, measure: str) -> str:
    """Rounded down, so that what still has room never looks used up."""
    if measure != Measure.DOLLARS:
        return f"{amount:,.0f}"
    return f"${amount.quantize(CENT / 100 if 0 < amount < CENT else CENT, ROUND_DOWN):,}"


def terms(limit: Limit) -> str:
    sentence = {
        ("dollars", "month"): _("%s a month"),
        ("dollars", "day"): _("%s a day"),
        ("dollars", "minute"): _("%s a minute"),
        ("tokens", "month"): _("%s tokens a month"),
        ("tokens", "day"): _("%s tokens a day"),
        ("tokens", "minute"): _("%s tokens a minute"),
        ("runs", "month"): ngettext("%s run a month", "%s runs a month", int(limit.amount)),
        ("runs", "day"): ngettext("%s run a day", "%s runs a day", int(limit.amount)),
        ("runs", "minute"): ngettext("%s run a minute", "%s runs a minute", int(limit.amount)),
    }[limit.measure, limit.period]
    return sentence % figure(limit.amount, limit.measure)


def parts_of(standing: Standing) -> dict[str, object]:
    return {
        "name": standing.limit.name,
        "terms": terms(standing.limit),
        "percent": min(standing.percent, 100),
        "when": f"{standing.span.ends_at:%Y-%m-%d %H:%M %Z}",
    }


def refusal_for(standing: Standing) -> OverBudget:
    seconds = max(math.ceil((standing.span.ends_at - periods.now()).total_seconds()), 1)
    parts = parts_of(standing) | {"seconds": seconds}
    if standing.limit.is_rate:
        message = _("The limit “%(name)s” (%(terms)s) is reached. Try again in %(seconds)d s.")
        return RateLimited(message % parts, retry_after_seconds=seconds)
    message = _("The budget “%(name)s” (%(terms)s) is used up. It resets at %(when)s.")
    return OverBudget(message % parts, retry_after_seconds=seconds)


def warning_for(standing: Standing) -> str:
    message = _("The budget “%(name)s” (%(terms)s) is %(percent)d%% used. It resets at %(when)s.")
    return message % parts_of(standing)


def warning_header(standings: list[Standing]) -> str:
    """For programs, and in ASCII. Empty unless a budget is nearly used up."""
    near = sorted((s for s in standings if s.calls_for_warning), key=lambda s: -s.percent)
    return ", ".join(
        f"budget={each.limit.budget_id}; percent={each.percent}; "
        f"resets={each.span.ends_at.isoformat()}"
        for each in near[:10]
    )
