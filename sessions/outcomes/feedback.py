"""What users say of an answer, and of a conversation."""

import uuid
from collections.abc import Sequence
from typing import Annotated

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field, StrictBool, StrictInt

from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, Invalid
from config.core.shapes import Frozen, NoNul
from sessions.engine.ending import own_run
from sessions.models import Feedback, Run, Session
from sessions.outcomes.summaries import summarise_again

MAX_REASON_LENGTH = 1000


class Opinion(Frozen):
    """Only what is sent changes. Null takes a thumb or a rating back."""

    liked: StrictBool | None = Field(None, description="Thumbs up or down, for this run.")
    reason: Annotated[str, Field(max_length=MAX_REASON_LENGTH), NoNul] = Field(
        "", description="For the thumb. Changing the thumb clears it."
    )
    rating: Annotated[StrictInt, Field(ge=1, le=5)] | None = Field(
        None, description="Of the conversation, which has one: it is kept with its last run."
    )


@transaction.atomic
def give_feedback(run_id: uuid.UUID, opinion: Opinion, *, actor: Caller) -> Opinion:
    """On one's own run. It gives the opinion as it now stands."""
    given = opinion.model_fields_set
    # Deleting takes this lock too, so no reason is stored after its conversation has gone.
    Session.objects.select_for_update(no_key=True).get(pk=own_run(run_id, actor).session_id)
    run = own_run(run_id, actor)
    if not given:
        raise Invalid(_("Send liked, reason or rating."), field="body")
    if run.status in Run.ACTIVE:
        raise Conflict(_("This run has not ended yet."))
    if given & {"liked", "reason"}:
        _set_thumb(run, opinion)
    if "rating" in given:
        _set_rating(run, opinion.rating)
    details = opinion.model_dump(include=given - {"reason"})
    audit.record("run.feedback_given", run, actor=actor.username, details=details)
    return opinions_of([run])[run.pk]


def _set_thumb(run: Run, opinion: Opinion) -> None:
    stored = Feedback.objects.filter(run=run).first() or Feedback(run=run)
    liked = opinion.liked if "liked" in opinion.model_fields_set else stored.liked
    reason = opinion.reason.strip()
    if reason and liked is None:
        raise Invalid(_("A reason goes with a thumb up or down."), field="reason")
    if liked == stored.liked and "reason" not in opinion.model_fields_set:
        reason = stored.reason
    _store(run.pk, liked=liked, reason=reason)


def _set_rating(run: Run, rating: int | None) -> None:
    ended = run.session.runs.filter(parent=None).exclude(status__in=Run.ACTIVE)
    last = ended.values_list("pk", flat=True).latest("started_at")
    earlier = Feedback.objects.filter(run__session=run.session_id, rating__isnull=False)
    for run_id in earlier.exclude(run=last).values_list("run", flat=True):
        _store(run_id, rating=None)
    _store(last, rating=rating)


def _store(run_id: uuid.UUID, **values: object) -> None:
    values["given_at"] = timezone.now()
    Feedback.objects.update_or_create(run_id=run_id, defaults=values)
    summarise_again(run_id)


def opinions_of(runs: Sequence[Run]) -> dict[uuid.UUID, Opinion]:
    """For those that can have one, each with its conversation's rating."""
    runs = [run for run in runs if not run.rehearsal and run.status not in Run.ACTIVE]
    if not runs:
        return {}
    rated = Q(rating__isnull=False)
    rows = Feedback.objects.filter(
        Q(run__in=runs) | rated, run__session__in={run.session_id for run in runs}
    ).values_list("run", "run__session", "liked", "reason", "rating")
    thumbs, ratings = {}, {}
    for run_id, session_id, liked, reason, rating in rows:
        thumbs[run_id] = Opinion(liked=liked, reason=reason)
        if rating:
            ratings[session_id] = rating
    return {
        run.pk: thumbs.get(run.pk, Opinion()).model_copy(
            update={"rating": ratings.get(run.session_id)}
        )
        for run in runs
    }
