"""What learning holds of a person. Cases and findings go with their conversations."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver

from config.accounts.models import User
from evolution import models
from sessions.models import ToolCall
from sessions.privacy.holdings import Fate, erasing_person, holds, names_people
from sessions.privacy.names import ERASED

KEPT = Fate.KEPT

holds("cases-taken", models.EvalCase, "source_run__user", Fate.REMOVED, "source_run renewed_at")
holds("findings", models.Finding, "run__user", Fate.REMOVED, "run outcome")
holds("evaluations-started", models.Evaluation, "started_by", KEPT, "agent__slug created_at")
holds("proposals-started", models.Proposal, "started_by", KEPT, "agent__slug standing created_at")
holds("answers-reviewed", models.BlindReview, "reviewer", KEPT, "agent__slug overall created_at")
holds("schedules", models.ImprovementSchedule, "set_by", Fate.REMOVED, "agent__slug every_days")

names_people(models.Evaluation, "error")
names_people(models.Proposal, "error", "reason")


@receiver(erasing_person)
@transaction.atomic
def forget_studies(person: User, **_: Any) -> None:
    """A model drafted these from their calls. The tips that an editor accepted stay."""
    decided = ToolCall.objects.filter(requester=person, asked_at__isnull=False)
    theirs = {str(pk) for pk in decided.values_list("pk", flat=True)}
    for practice in models.Practice.objects.only("evidence", "state"):
        if theirs.isdisjoint(call for trail in practice.evidence for call in trail):
            continue
        row = models.Practice.objects.filter(pk=practice.pk)
        row.filter(state=models.Practice.State.PROPOSED).delete()
        row.update(draft={"finding": ERASED, "for_requesters": "", "for_approvers": ""})
    # The figures quote the reasons for rejections. The next study counts them again.
    used = person.conversations.values("agent")
    models.TrailStudy.objects.filter(agent__in=used).update(figures=None, counted_at=None)
