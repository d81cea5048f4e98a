"""What one person may see of a study. Whatever was made from other people's words is audited."""

from collections.abc import Sequence
from datetime import datetime

from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.models import Agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Forbidden
from evolution.models import Practice, TrailStudy
from evolution.practices.drafting import Draft
from evolution.practices.figures import Figures
from sessions.models import ToolCall


class ShownPractice(BaseModel):
    id: int
    kind: Practice.Kind
    status: Practice.State = Field(title="Practice status")
    tools: list[str]
    trails: int = Field(description="How many are its evidence.")
    draft: Draft | None = Field(description="Null unless you may read conversations.")
    for_requesters: str
    for_approvers: str
    revision: int
    decided_by: str
    decided_at: datetime | None


def shown_practice(practice: Practice, viewer: Caller) -> ShownPractice:
    """The caller records the reading."""
    return ShownPractice(
        id=practice.pk,
        kind=Practice.Kind(practice.kind),
        status=Practice.State(practice.state),
        tools=practice.tools,
        trails=len(practice.evidence),
        draft=Draft(**practice.draft) if viewer.may_read_conversations else None,
        for_requesters=practice.for_requesters,
        for_approvers=practice.for_approvers,
        revision=practice.revision,
        decided_by=practice.decided_by,
        decided_at=practice.decided_at,
    )


def shown_figures(study: TrailStudy | None, viewer: Caller) -> Figures | None:
    """The caller records the reading."""
    if study is None or study.figures is None:
        return None
    figures = Figures.model_validate(study.figures)
    if not viewer.may_read_conversations:
        for reason in figures.reasons:
            reason.wording = None
    return figures


def record_study_read(
    agent: Agent, viewer: Caller, practices: Sequence[ShownPractice], figures: Figures | None = None
) -> None:
    drafts = [practice.id for practice in practices if practice.draft]
    reasons = sum(bool(reason.wording) for reason in figures.reasons) if figures else 0
    if drafts or reasons:
        details = {"drafts": drafts, "reasons": reasons}
        audit.record("practices.read", agent, actor=viewer.username, details=details)


def read_evidence(practice: Practice, viewer: Caller) -> list[list[ToolCall]]:
    if not viewer.may_read_conversations:
        raise Forbidden(_("The evidence shows other people's calls, which you may not read."))
    ids = [call_id for trail in practice.evidence for call_id in trail]
    rows = ToolCall.objects.filter(pk__in=ids).select_related("requester")
    calls = {str(call.pk): call for call in rows.prefetch_related("signatures__user")}
    audit.record("evidence.read", practice, actor=viewer.username, details={"calls": ids})
    return [[calls[each] for each in trail if each in calls] for trail in practice.evidence]
