"""Adding, changing and deleting cases. The audit log gets their numbers, never their content."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.models import Agent
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core import audit, exact_json
from config.core.checking import validate
from config.core.errors import Conflict, Forbidden, Invalid, NotFound, about
from config.core.shapes import Frozen
from evolution.access import may_read_hidden, require_case_keeper, visible_cases
from evolution.datasets.lines import Intent, SkillName, refuse_if_any
from evolution.evaluation.shapes import CaseContent, Check, RecordedCall, Said
from evolution.models import EvalCase, EvalSettings, Finding
from sessions.engine.starting import Caption

Tier = EvalCase.Tier

RENEWAL_PERIOD = timedelta(days=30)
RENEWAL_GOAL_PERCENT = 20


class Added(BaseModel):
    added: int
    already_there: int
    cases: list[int] = Field(description="The ids of both kinds, if the caller may see them.")


class CaseChange(Frozen):
    """What is left out stays as it is."""

    input: Caption | None = None
    history: tuple[Said, ...] | None = None
    recorded: tuple[RecordedCall, ...] | None = None
    checks: tuple[Check, ...] | None = None
    expected: Caption | None = None
    tier: EvalCase.Tier | None = None
    skill: SkillName | None = None
    intent: Intent | None = None
    revision: str | None = Field(None, description="If given, a case changed since is refused.")


class CaseTotals(BaseModel):
    core: int
    extended: int
    hidden: int
    renewed: int = Field(description="Added or changed in the last 30 days.")
    renewed_percent: int
    goal_percent: int = RENEWAL_GOAL_PERCENT


class Shelf:
    """What an agent's cases are, for telling whether another fits. It locks them until commit."""

    def __init__(self, agent: Agent, *, without: int = 0) -> None:
        lock_agent(agent.pk)
        self.agent = agent
        self._digests: set[str] = set()
        self._requests: set[tuple[str, bool]] = set()
        for case in agent.eval_cases.exclude(pk=without).defer("data", "intent"):
            self.note(case)

    def note(self, case: EvalCase) -> None:
        self._digests.add(case.digest)
        self._requests.add((case.request_digest, case.tier == Tier.HIDDEN))

    def has(self, case: EvalCase) -> bool:
        return case.digest in self._digests

    def clash(self, case: EvalCase) -> str:
        """Why it cannot be in its tier, if so."""
        is_hidden = case.tier == Tier.HIDDEN
        if (case.request_digest, not is_hidden) not in self._requests:
            return ""
        if is_hidden:
            return _("A visible case asks the same, so it cannot be hidden too.")
        return _("A hidden case asks the same, so it cannot be visible too.")

    def store(self, cases: Sequence[EvalCase], *, actor: str) -> None:
        for case in cases:
            case.agent = self.agent
        EvalCase.objects.bulk_create(cases, batch_size=500)
        _settle_findings(cases)
        if cases:
            details = {"origin": cases[0].origin, "tiers": Counter(str(c.tier) for c in cases)}
            audit.record("cases.added", self.agent, actor=actor, details=details)


def _settle_findings(cases: Sequence[EvalCase]) -> None:
    """Editors and the optimiser read findings, so a hidden case's run is none."""
    runs = {case.source_run_id: case.tier for case in cases if case.source_run_id}
    Finding.objects.filter(run__in=[run for run in runs if runs[run] == Tier.HIDDEN]).delete()
    Finding.objects.filter(run__in=list(runs)).update(state=Finding.State.CASE)


@transaction.atomic
def add_cases(
    agent: Agent, cases: Sequence[EvalCase], *, actor: Caller, places: Sequence[str] = ()
) -> Added:
    """All or none. `places` say where each was written, if in a file."""
    require_case_keeper(agent, actor)
    shelf, new, problems = Shelf(agent), [], []
    for index, case in enumerate(cases):
        if clash := shelf.clash(case):
            if not places:
                raise Conflict(clash)
            problems.append(about(f"{places[index]}, input", clash))
        elif not shelf.has(case):
            shelf.note(case)
            new.append(case)
    refuse_if_any(problems)
    _settle_findings([case for case in cases if case.source_run_id])
    shelf.store(new, actor=actor.username)
    shown = visible_cases(agent, actor).filter(digest__in=[case.digest for case in cases])
    ids = list(shown.values_list("pk", flat=True))
    return Added(added=len(new), already_there=len(cases) - len(new), cases=ids)


def case_of(agent: Agent, case_id: int, caller: Caller) -> EvalCase:
    if case := visible_cases(agent, caller).select_related("source_run").filter(pk=case_id).first():
        return case
    raise NotFound(_("This agent has no such case."))


def protect_core_cases(agent: Agent, tiers: Collection[str], actor: Caller) -> None:
    """For a locked agent. `tiers` are those of the cases that are to be changed or deleted."""
    guarded = EvalSettings.objects.filter(agent=agent, requires_no_regression=True)
    if Tier.CORE in tiers and not actor.has_role(PUBLISHERS) and guarded.exists():
        raise Forbidden(
            _(
                "This agent requires no regression, so editing, moving or removing a core case "
                "also needs the publisher role. Ask a publisher who keeps its cases, or ask any "
                "publisher to switch the requirement off."
            )
        )


def revision_of(case: EvalCase) -> str:
    state = exact_json.encode([case.digest, case.tier, case.skill, case.intent])
    return hashlib.sha256(state).hexdigest()[:16]


@transaction.atomic
def change_case(agent: Agent, case_id: int, change: CaseChange, *, actor: Caller) -> EvalCase:
    require_case_keeper(agent, actor)
    shelf = Shelf(agent, without=case_id)
    case = case_of(agent, case_id, actor)
    if change.revision not in (None, revision_of(case)):
        raise Conflict(_("Someone else has changed this case since you opened it."))
    if change.tier == Tier.HIDDEN and not may_read_hidden(agent, actor):
        raise Forbidden(_("Only a curator who cannot edit the agent can hide a case."))
    revision, digest, tier = revision_of(case), case.digest, case.tier
    _apply(change, case)
    if revision_of(case) == revision:
        return case
    protect_core_cases(agent, [tier], actor)
    if problem := shelf.clash(case) or (shelf.has(case) and _("An equal case exists.")):
        raise Conflict(problem)
    if case.digest != digest:
        case.renewed_at = timezone.now()
    if case.origin == EvalCase.Origin.BUNDLE:  # Or the next import would remove it.
        case.origin = EvalCase.Origin.TYPED
    case.save(force_update=True)
    _settle_findings([case])
    details = {"agent": agent.slug, "tier_before": tier, "tier": case.tier}
    audit.record("case.changed", case, actor=actor.username, details=details)
    return case


def _apply(change: CaseChange, case: EvalCase) -> None:
    given = {name: value for name, value in change if value is not None}
    content = validate(CaseContent, {name: given.get(name, old) for name, old in case.content})
    if not (content.input.strip() or content.files):
        raise Invalid(_("Write what the user asks."), field="input")
    case.content = content
    for name in given.keys() & {"tier", "skill", "intent"}:
        setattr(case, name, given[name])


@transaction.atomic
def delete_case(agent: Agent, case_id: int, *, actor: Caller) -> None:
    require_case_keeper(agent, actor)
    lock_agent(agent.pk)
    case = case_of(agent, case_id, actor)
    protect_core_cases(agent, [case.tier], actor)
    Finding.objects.filter(run=case.source_run_id).update(state=Finding.State.DISMISSED)
    agent.eval_cases.filter(pk=case_id).delete()
    details = {"agent": agent.slug, "tier": case.tier}
    audit.record("case.deleted", case, actor=actor.username, details=details)


def totals_of(agent: Agent) -> CaseTotals:
    tiers = {tier: Count("pk", filter=Q(tier=tier)) for tier in Tier.values}
    is_fresh = Q(renewed_at__gte=timezone.now() - RENEWAL_PERIOD)
    counts = agent.eval_cases.aggregate(renewed=Count("pk", filter=is_fresh), **tiers)
    total = sum(counts[tier] for tier in tiers)
    return CaseTotals(**counts, renewed_percent=counts["renewed"] * 100 // (total or 1))
