"""Where an agent requires it, nothing is published that regresses on the core or hidden tier."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.checks import blocking_problems, further_checks
from agents.models import Agent
from agents.snapshot import Snapshot
from evolution.comparing.against_live import GUARDED_TIERS, Comparison
from evolution.comparing.pairs import totals_by_tier


def regression_problems(snapshot: Snapshot, slug: str) -> Iterator[str]:
    agent = Agent.objects.filter(slug=slug, eval_settings__requires_no_regression=True).first()
    if agent is None or blocking_problems(snapshot):
        return
    if agent.current_version and agent.current_version.digest == snapshot.digest:
        return
    comparison = Comparison(agent, snapshot, GUARDED_TIERS)
    if any(comparison.missing(GUARDED_TIERS)):
        yield _(
            "This agent requires no regression. Evaluate this and the live version on today's "
            "core and hidden cases first."
        )
    elif not any(pair.new and pair.new.score for pair in comparison.pairs):
        yield _(
            "This agent requires no regression, but has no core or hidden case that can be "
            "scored. Add one with a check, or choose a judge."
        )
    totals = totals_by_tier(comparison.pairs)
    for row in totals:
        if row.regressions and row.group != "all":
            message = _("%(tier)s cases that pass on the live version and now fail: %(count)d.")
            yield message % {"tier": row.label, "count": row.regressions}
    if any(row.verdict == "worse" for row in totals):
        yield _("It scores worse than the live version on the core or hidden cases.")


further_checks.append(regression_problems)
