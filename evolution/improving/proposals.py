"""Starting, accepting and cancelling proposals."""

from typing import Annotated, Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import Field, StrictInt

from agents.llm.routes import live_route
from agents.llm.wire import Usage
from agents.models import Agent, AgentVersion, LanguageModel
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid, NotFound
from config.core.installation import read_live_stamp
from config.core.shapes import ExactNumber, Frozen, NoNul
from evolution.access import require_evaluator, visible_cases
from evolution.comparing.statistics import FEWEST_PAIRS
from evolution.evaluation.running import MAX_BUDGET, estimate_evaluation
from evolution.improving.reading import may_read_text
from evolution.improving.spending import SHARE_FOR_SEARCH
from evolution.improving.texts import draft_still_has, put_into_draft, text_in
from evolution.models import EvalCase, Proposal
from sessions.deleting import session_emptied
from sessions.models import Session

Standing, HIDDEN = Proposal.Standing, EvalCase.Tier.HIDDEN
FEWEST_EVALUATIONS, USUAL_EVALUATIONS, MOST_EVALUATIONS = 8, 200, 5000


class Improvement(Frozen):
    skill: Annotated[str, NoNul] = Field("", max_length=100, description="Empty: the instructions.")
    writer: Annotated[str, NoNul] = Field(
        "", max_length=200, description="The model that rewrites. Empty: the agent's own."
    )
    max_evaluations: StrictInt = Field(
        USUAL_EVALUATIONS, ge=FEWEST_EVALUATIONS, le=MOST_EVALUATIONS
    )
    budget: ExactNumber | None = Field(None, gt=0, le=MAX_BUDGET, decimal_places=12)


def proposal_of(agent: Agent, proposal_id: int, *, lock: bool = False) -> Proposal:
    rows = agent.proposals.select_for_update(no_key=True) if lock else agent.proposals.all()
    if proposal := rows.filter(pk=proposal_id).first():
        return proposal
    raise NotFound(_("This agent has no such proposal."))


def under_way(agent: Agent) -> QuerySet[Proposal]:
    return agent.proposals.filter(standing__in=Proposal.UNDER_WAY, due_at__isnull=False)


def check_improvement(agent: Agent, wanted: Improvement, actor: Caller) -> tuple[AgentVersion, str]:
    """The live version and the writer. It refuses a search that could not end in a proposal."""
    require_evaluator(agent, actor)
    if (live := agent.current_version) is None:
        raise Invalid(_("Publish the agent first: a proposal must beat the live version."))
    text_in(live.snapshot, wanted.skill)
    writer = wanted.writer or live.snapshot.model.name
    if not LanguageModel.objects.filter(name=writer).exists():
        raise Invalid(_("There is no model “%s”.") % writer, field="writer")
    if not visible_cases(agent, actor).exclude(tier=HIDDEN).exists():
        raise Invalid(_("There is no core or extended case that you may read to learn from."))
    if agent.eval_cases.filter(tier=HIDDEN).count() < FEWEST_PAIRS:
        raise Invalid(_("It takes at least %d hidden cases to check a proposal.") % FEWEST_PAIRS)
    one_side = estimate_evaluation(
        agent, snapshot=live.snapshot, tiers=[HIDDEN], is_judged=True, actor=actor, may_reuse=False
    ).cost
    if wanted.budget is not None:
        if (
            one_side is None
            or live_route(read_live_stamp(), writer).prices.cost(Usage(1, 1)) is None
        ):
            raise Invalid(_("A budget needs prices for the models and the judges."), field="budget")
        if wanted.budget < (least := 2 * one_side / (1 - SHARE_FOR_SEARCH)):
            message = _("To leave enough for the hidden check, the budget must be at least %s.")
            raise Invalid(message % f"{least:.4f}", field="budget")
    return live, writer


@transaction.atomic
def start_proposal(agent_id: int, wanted: Improvement, *, actor: Caller) -> Proposal:
    agent = lock_agent(agent_id)
    live, writer = check_improvement(agent, wanted, actor)
    if under_way(agent).exists():
        raise Conflict(_("A search is already under way for this agent."))
    if not draft_still_has(agent, live.snapshot, wanted.skill):
        raise Conflict(_("The draft has its own change to this text. Publish or undo that first."))
    assert actor.id
    values = dict(wanted) | {"writer": writer}
    proposal = agent.proposals.create(version=live, started_by_id=actor.id, **values)
    _record("started", proposal, actor)
    return proposal


@transaction.atomic
def accept_proposal(agent_id: int, proposal_id: int, *, actor: Caller) -> Proposal:
    """It changes the draft only. Publishing is as for any other edit."""
    agent = lock_agent(agent_id)
    agent.require_editor(actor)
    proposal = proposal_of(agent, proposal_id, lock=True)
    if not may_read_text(proposal, actor):
        raise Forbidden(_("It draws on other people's conversations, which you may not read."))
    if proposal.standing != Standing.READY:
        raise Conflict(_("Only an open proposal that is better on the hidden tier is accepted."))
    if not draft_still_has(agent, proposal.version.snapshot, proposal.skill):
        raise Conflict(_("The draft's text has changed since this was proposed. Start again."))
    put_into_draft(agent, proposal.skill, proposal.text, actor)
    return _decide(proposal, Standing.ACCEPTED, actor)


@transaction.atomic
def cancel_proposal(agent: Agent, proposal_id: int, *, actor: Caller) -> Proposal:
    """Stop a search, or turn down what it found. Any other proposal stays as it is."""
    require_evaluator(agent, actor)
    proposal = proposal_of(agent, proposal_id, lock=True)
    if proposal.is_under_way or proposal.standing == Standing.READY:
        _decide(proposal, Standing.CANCELLED, actor)
    return proposal


def _decide(proposal: Proposal, standing: str, actor: Caller) -> Proposal:
    proposal.standing, proposal.decided_by = standing, actor.username
    proposal.save(update_fields=["standing", "decided_by"])
    _record(standing, proposal, actor)
    return proposal


def _record(what: str, proposal: Proposal, actor: Caller) -> None:
    details = {"agent": proposal.agent.slug, "skill": proposal.skill}
    audit.record(f"proposal.{what}", proposal, actor=actor.username, details=details)


@receiver(session_emptied)
def forget_session(session: Session, **_more: Any) -> None:
    """A text may quote the conversation. What a person accepted stays in the draft."""
    proposals = Proposal.objects.filter(agent=session.agent_id)
    drawn = proposals.values_list("pk", "conversations")
    rows = proposals.filter(pk__in=[pk for pk, ids in drawn if str(session.pk) in ids])
    rows.update(text="")
    rows.filter(standing__in=[*Proposal.UNDER_WAY, Standing.READY]).update(
        standing=Standing.CANCELLED,
        reason=gettext_noop("A conversation that it drew on has been deleted."),
    )
