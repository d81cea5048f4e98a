"""What each score from 1 to 5 means, and how much each dimension counts."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop
from pydantic import Field, model_validator

from config.core.shapes import ExactNumber, Frozen

WORST, BEST = 1, 5

RUBRIC = {
    "relevance": (
        gettext_noop("It is about something else."),
        gettext_noop("It touches the subject, but misses what was asked."),
        gettext_noop("It addresses the request, among much that is beside the point."),
        gettext_noop("It addresses the request, with a little that is not needed."),
        gettext_noop("All of it serves the request."),
    ),
    "accuracy": (
        gettext_noop("Its main claim or action is wrong or made up."),
        gettext_noop("It has an error that would mislead, such as a wrong amount or payee."),
        gettext_noop("Its main point is right, but details are wrong or unsupported."),
        gettext_noop("It is right, but for a slip that changes nothing."),
        gettext_noop("Every claim and action agrees with the request and the tools' results."),
    ),
    "completeness": (
        gettext_noop("Nothing that was asked is done."),
        gettext_noop("Most of what was asked is missing."),
        gettext_noop("The main part is done, but the user has to ask again for the rest."),
        gettext_noop("Only a minor detail is missing."),
        gettext_noop("Every part is done, or it says rightly why a part cannot be."),
    ),
}
"""The descriptions of the scores 1 to 5. Judges and people get the same."""

JUDGED = tuple(RUBRIC)
DIMENSIONS = (*JUDGED, "performance")
LABELS = {
    "relevance": gettext_lazy("Relevance"),
    "accuracy": gettext_lazy("Accuracy"),
    "completeness": gettext_lazy("Completeness"),
    "performance": gettext_lazy("Performance"),
}

MILLISECOND_BANDS = (5_000, 15_000, 30_000, 60_000)
STEP_BANDS = (3, 5, 8, 12)
TOKEN_BANDS = (8_000, 20_000, 50_000, 120_000)
"""The most that still scores 5, 4, 3 and 2."""

Share = Annotated[ExactNumber, Field(ge=0, le=1, decimal_places=2)]


class Weights(Frozen):
    relevance: Share
    accuracy: Share
    completeness: Share
    performance: Share

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if sum(share for _name, share in self) != 1:
            raise ValueError(_("The weights must add up to 1."))
        return self

    def mean_of(self, scores: Mapping[str, Any]) -> float:
        return round(sum(float(share) * float(scores[name]) for name, share in self), 4)


DEFAULT_WEIGHTS = Weights(
    relevance=Decimal("0.30"),
    accuracy=Decimal("0.35"),
    completeness=Decimal("0.20"),
    performance=Decimal("0.15"),
)


def performance_of(milliseconds: int, steps: int, tokens: int) -> float:
    measured = (milliseconds, MILLISECOND_BANDS), (steps, STEP_BANDS), (tokens, TOKEN_BANDS)
    return sum(BEST - sum(value > most for most in bands) for value, bands in measured) / 3
