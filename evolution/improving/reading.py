"""What a person is shown of a proposal."""

from datetime import datetime

from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from config.accounts.caller import Caller
from config.core import audit
from config.core.shapes import ExactNumber
from evolution.comparing.pairs import Marker, PairedTotals, ShownPair, read_pairs
from evolution.improving.texts import text_in
from evolution.models import CaseResult, Proposal

FAILED = "failed"


class ShownProposal(BaseModel):
    id: int
    status: str = Field(description=", ".join([*Proposal.Standing.values, FAILED]))
    reason: str
    version: int = Field(description="The live version that it is compared with.")
    skill: str = Field(description="Empty for the instructions.")
    writer: str
    evaluations: int
    max_evaluations: int
    spent: ExactNumber
    budget: ExactNumber | None
    totals: list[PairedTotals]
    started_by: str
    decided_by: str
    created_at: datetime

    @property
    def label(self) -> str:
        return _("Failed") if self.status == FAILED else str(Proposal.Standing(self.status).label)


class WholeProposal(ShownProposal):
    before: str
    after: str | None = Field(description="Null if it draws on conversations you may not read.")
    cases: list[ShownPair]


def may_read_text(proposal: Proposal, viewer: Caller) -> bool:
    return viewer.may_read_conversations or set(proposal.conversations.values()) <= {viewer.id}


def shown_proposal(proposal: Proposal) -> ShownProposal:
    has_failed = proposal.standing in Proposal.UNDER_WAY and not proposal.is_under_way
    special = {
        "status": FAILED if has_failed else proposal.standing,
        "reason": proposal.reason or proposal.error,
        "version": proposal.version.number,
        "totals": [PairedTotals.model_validate_json(each) for each in proposal.totals],
        "started_by": proposal.started_by.username,
    }
    plain = ShownProposal.model_fields.keys() - special.keys()
    return ShownProposal(**special, **{name: getattr(proposal, name) for name in plain})


def read_proposal(proposal: Proposal, viewer: Caller) -> WholeProposal:
    """The answers that its text gave are withheld with it, as they may repeat it."""
    may_read = may_read_text(proposal, viewer) or not proposal.text
    others = [key for key, user in proposal.conversations.items() if user != viewer.id]
    if may_read and proposal.text and others:
        audit.record("proposal.read", proposal, actor=viewer.username, details={"sessions": others})
    return WholeProposal(
        **dict(shown_proposal(proposal)),
        before=text_in(proposal.version.snapshot, proposal.skill),
        after=proposal.text if may_read else None,
        cases=_cases(proposal, viewer) if may_read and proposal.text else [],
    )


def _cases(proposal: Proposal, viewer: Caller) -> list[ShownPair]:
    rows = CaseResult.objects.select_related("case")
    live, new = (
        {row.case_id: row for row in rows.filter(pk__in=[ids[side] for ids in proposal.result_ids])}
        for side in (0, 1)
    )
    pairs = Marker(proposal.agent).pairs([row.case for row in live.values()], live, new)
    return read_pairs(proposal.agent, pairs, viewer)
