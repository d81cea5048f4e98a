"""Warning of a budget, once in a period: the person who spends, and those who manage it."""

import uuid
from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.alerts import close_alert, raise_alert
from agents.compiled import compiled_version
from agents.live import published_agents
from agents.llm.budgets.limits import Limit, all_limits
from agents.llm.budgets.meters import Measure, Standing, read_meters
from agents.llm.budgets.pricing import has_price
from agents.llm.budgets.use import HolderUse, use_of_budget
from agents.llm.budgets.wording import NoPrice, parts_of, warning_for
from agents.llm.routes import live_route
from agents.models import Agent, Alert, BudgetWarning
from config.core.installation import read_live_stamp
from config.core.prepared import Insert

KIND = Alert.Kind.BUDGET

_note_warning = Insert(
    BudgetWarning,
    "ON CONFLICT (budget_id, user_id) DO UPDATE SET occasion = excluded.occasion "
    f"WHERE {BudgetWarning._meta.db_table}.occasion <> excluded.occasion",
)


def _occasion(standing: Standing) -> str:
    """A limit that has been changed is worth a new warning."""
    limit = standing.limit
    return f"{limit.period}/{standing.span.number}/{limit.measure}/{limit.amount:.2f}"


def new_warnings(standings: list[Standing], user_id: int) -> list[str]:
    """Those that the person has not had yet. The caller's transaction stores them for showing."""
    return [
        warning_for(each)
        for each in standings
        if each.calls_for_warning
        and _note_warning(
            BudgetWarning(budget_id=each.limit.budget_id, user_id=user_id, occasion=_occasion(each))
        )
    ]


def watch_budgets() -> None:
    """Raise the alerts that are due, and close those of a past period or a changed limit."""
    stamp = read_live_stamp()
    limits = [limit for limit in all_limits(stamp) if not limit.is_rate]
    uses = [HolderUse(None, s) for s in read_meters([e for e in limits if not e.is_for_each])]
    for limit in limits:
        uses += use_of_budget(stamp, limit, at_most=1) if limit.is_for_each else []
    current = {_alert_of_use(use) for use in uses if use.standing.calls_for_warning}
    current.update(_alerts_of_prices(stamp))
    past = Alert.objects.filter(kind=KIND, closed_at=None).exclude(incident__in=current)
    for incident in past.values_list("incident", flat=True):
        close_alert(incident)


def _alert_of_use(use: HolderUse) -> str:
    """One for the budget, not one for each person: a default can bind thousands."""
    standing, limit = use.standing, use.standing.limit
    level = "full" if standing.is_used_up else "near"
    incident = f"budget/{limit.budget_id}/{_occasion(standing)}/{level}"
    if not Alert.objects.filter(incident=incident).exists():
        title = (
            _("The budget “%(name)s” is used up")
            if standing.is_used_up
            else _("The budget “%(name)s” is nearly used up")
        )
        evidence = [warning_for(standing)]
        if use.username:
            evidence.append(_("%s was the first. Its page lists everyone's use.") % use.username)
        _raise(incident, limit, title % parts_of(standing), evidence)
    return incident


def _alerts_of_prices(stamp: uuid.UUID) -> Iterator[str]:
    in_money = [limit for limit in all_limits(stamp) if limit.measure == Measure.DOLLARS]
    for agent in published_agents(stamp) if in_money else ():
        assert agent.version
        limit = next((each for each in in_money if each.agent_id in (None, agent.id)), None)
        try:
            model = live_route(stamp, compiled_version(agent.version).snapshot.model.name)
        except ValueError:  # Start-up reports a version that cannot be read.
            continue
        if limit and not has_price(model):
            title = _("A budget refuses runs of the model “%s”") % model.name
            incident = f"budget/{limit.budget_id}/price/{model.name}"
            _raise(incident, limit, title, [NoPrice(limit, model.name).message])
            yield incident


def _raise(incident: str, limit: Limit, title: str, evidence: list[str]) -> None:
    agent = Agent.objects.filter(pk=limit.agent_id).first() if limit.agent_id else None
    path = f"/admin/agents/budget/{limit.budget_id}/change/"
    raise_alert(incident, KIND, title, evidence, agent=agent, path=path)
