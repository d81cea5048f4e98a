"""Starting, cancelling and resuming evaluations."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.candidates import candidate_published, version_made_current
from agents.checks import blocking_problems
from agents.drafts import snapshot_draft
from agents.models import Agent, AgentVersion
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.accounts.models import User
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, Problems
from evolution.access import require_evaluator
from evolution.evaluation.callers import caller_for, is_admitted
from evolution.evaluation.estimates import Estimate, estimate_for
from evolution.models import EvalCase, Evaluation

State, Halt, Tier = Evaluation.State, Evaluation.Halt, EvalCase.Tier
MAX_BUDGET = 1_000_000


def subject_of(agent: Agent, target: str) -> tuple[Snapshot, AgentVersion | None]:
    """What "draft" or "live" stands for now."""
    if target == "draft":
        return snapshot_draft(agent), None
    if agent.current_version is None:
        raise Invalid(_("This agent has no live version yet."), field="target")
    return agent.current_version.snapshot, agent.current_version


def estimate_evaluation(
    agent: Agent,
    *,
    snapshot: Snapshot,
    tiers: Iterable[str],
    is_judged: bool,
    actor: Caller,
    may_reuse: bool = True,
) -> Estimate:
    """It refuses what `start_evaluation` would."""
    require_evaluator(agent, actor)
    if problems := blocking_problems(snapshot):
        raise Problems(problems)
    if not (cases := list(agent.eval_cases.filter(tier__in=list(tiers)))):
        raise Invalid(_("These tiers have no cases, so there is nothing to run."), field="tiers")
    caller = caller_for(agent, User.objects.get(pk=actor.id) if actor.id else None)
    if not is_admitted(agent, caller):
        raise Forbidden(_("The cases would run as you, and you have no access to this agent."))
    return estimate_for(agent, snapshot, cases, caller, is_judged=is_judged, may_reuse=may_reuse)


def start_evaluation(
    agent: Agent,
    *,
    snapshot: Snapshot,
    version: AgentVersion | None = None,
    tiers: Iterable[str],
    is_judged: bool = True,
    budget: Decimal | None = None,
    actor: Caller,
    may_reuse: bool = True,
) -> Evaluation:
    """A worker takes it up within seconds."""
    tiers = list(tiers)
    how: dict[str, Any] = {"is_judged": is_judged, "may_reuse": may_reuse}
    estimate = estimate_evaluation(agent, snapshot=snapshot, tiers=tiers, actor=actor, **how)
    _check_budget(budget, Decimal(0))
    if budget is not None and estimate.cost is None:
        raise Invalid(_("A budget needs prices for the model and the judges."), field="budget")
    how |= {"budget": budget, "estimate": estimate.cost, "started_by_id": actor.id}
    return _queue(agent, snapshot, version, tiers, actor, **how)


@transaction.atomic
def _queue(
    agent: Agent,
    snapshot: Snapshot,
    version: AgentVersion | None,
    tiers: Sequence[str],
    actor: Caller,
    **fields: Any,
) -> Evaluation:
    evaluation = agent.evaluations.create(
        version=version,
        content=snapshot.model_dump(),
        digest=snapshot.digest,
        tiers=[tier for tier in Tier.values if tier in tiers],
        case_ids=list(agent.eval_cases.filter(tier__in=tiers).values_list("pk", flat=True)),
        **fields,
    )
    _record("started", evaluation, actor)
    return evaluation


def _record(what: str, evaluation: Evaluation, actor: Caller) -> None:
    budget = None if evaluation.budget is None else str(evaluation.budget)
    details = {"agent": evaluation.agent.slug, "tiers": evaluation.tiers, "budget": budget}
    audit.record(f"evaluation.{what}", evaluation, actor=actor.username, details=details)


def _check_budget(budget: Decimal | None, spent: Decimal) -> None:
    if budget is None or spent < budget <= MAX_BUDGET:
        return
    if budget > MAX_BUDGET:
        message = _("A budget can be at most %s.") % f"{MAX_BUDGET:,}"
    elif spent:
        message = _("Set a budget above the %s already spent, or none.") % f"{spent.normalize():f}"
    else:
        message = _("Set a budget above zero, or none for no limit.")
    raise Invalid(message, field="budget")


def evaluation_of(agent: Agent, evaluation_id: int, *, lock: bool = False) -> Evaluation:
    rows = agent.evaluations.select_for_update(no_key=True) if lock else agent.evaluations.all()
    if evaluation := rows.filter(pk=evaluation_id).first():
        return evaluation
    raise NotFound(_("This agent has no such evaluation."))


@transaction.atomic
def cancel_evaluation(agent: Agent, evaluation_id: int, *, actor: Caller) -> Evaluation:
    """The cases under way are finished and kept. One that has ended stays as it is."""
    require_evaluator(agent, actor)
    evaluation = evaluation_of(agent, evaluation_id, lock=True)
    if evaluation.due_at and not evaluation.halt:
        evaluation.halt = Halt.CANCELLED
        if evaluation.state != State.RUNNING:
            evaluation.state, evaluation.due_at, evaluation.error = State.FAILED, None, ""
        evaluation.save(update_fields=["halt", "state", "due_at", "error"])
        _record("cancelled", evaluation, actor)
    return evaluation


@transaction.atomic
def resume_evaluation(
    agent: Agent, evaluation_id: int, *, budget: Decimal | None, actor: Caller
) -> Evaluation:
    """`budget` is for the whole evaluation. What is left runs as whoever resumes it."""
    require_evaluator(agent, actor)
    evaluation = evaluation_of(agent, evaluation_id, lock=True)
    if evaluation.state not in (State.FAILED, State.RETRYING):
        raise Conflict(_("Only an evaluation that has stopped short can be resumed."))
    _check_budget(budget, evaluation.spent)
    evaluation.state, evaluation.due_at, evaluation.attempts = State.PENDING, timezone.now(), 0
    evaluation.halt = evaluation.error = ""
    evaluation.budget, evaluation.started_by_id = budget, actor.id
    evaluation.save()
    _record("resumed", evaluation, actor)
    return evaluation


@receiver([candidate_published, version_made_current])
def evaluate_core_tier(version: AgentVersion, actor: Caller, **_more: object) -> None:
    """Once for each version, as its publisher."""
    agent = version.agent
    has_cases = agent.eval_cases.filter(tier=Tier.CORE).exists()
    if has_cases and not agent.evaluations.filter(version=version).exists():
        _queue(agent, version.snapshot, version, [Tier.CORE], actor, started_by_id=actor.id)
