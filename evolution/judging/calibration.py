"""How well each judge agrees with people, and which weights explain their satisfaction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from statistics import fmean
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.models import LanguageModel
from evolution.judging.reviews import counted_reviews, judges_of
from evolution.judging.rubric import DEFAULT_WEIGHTS, DIMENSIONS, JUDGED, Weights
from evolution.judging.scores import basis_of, weights_for
from evolution.judging.statistics import non_negative_fit, pearson, varies
from evolution.models import EvalSettings

TRUSTED_ABOVE = 0.7
MIN_ANSWERS = 20


class Agreement(BaseModel):
    judge: str
    answers: int = Field(description="Those that both it and people have scored.")
    r: float | None = None
    low: float | None = Field(None, description="Of the 95% interval.")
    high: float | None = None
    by_dimension: dict[str, float | None]
    is_trusted: bool
    doubt: str = Field(description="Why it is untrusted.")


class ProposedWeights(BaseModel):
    skill: str = Field(description="Empty for those of all other cases.")
    answers: int
    current: Weights
    proposed: Weights
    r_squared: float

    @property
    def pairs(self) -> list[tuple[Decimal, Decimal]]:
        return [(getattr(self.current, name), share) for name, share in self.proposed]


class Calibration(BaseModel):
    answers: int = Field(description="Those that people have scored.")
    judges: list[Agreement]
    weights: list[ProposedWeights]


class _Answer(NamedTuple):
    skill: str
    people: dict[str, float]
    judgements: dict[str, Any]


def _reviewed_answers(settings: EvalSettings) -> list[_Answer]:
    """Several people's reviews of one answer count once, as their mean."""
    grouped = defaultdict(list)
    for review in counted_reviews(settings.agent):
        grouped[review.run_id, review.result_id].append(review)
    return [
        _Answer(
            reviews[0].skill,
            {name: fmean(getattr(r, name) for r in reviews) for name in (*DIMENSIONS, "overall")},
            {basis: scores for review in reviews for basis, scores in review.judgements.items()},
        )
        for reviews in grouped.values()
    ]


def calibration_of(settings: EvalSettings) -> Calibration:
    answers = _reviewed_answers(settings)
    skills = sorted({"", *(answer.skill for answer in answers)})
    proposals = [_proposal(settings, skill, answers) for skill in skills]
    return Calibration(
        answers=len(answers),
        judges=[_agreement(judge, answers) for judge in judges_of(settings)],
        weights=list(filter(None, proposals)),
    )


def untrusted_judges(settings: EvalSettings) -> list[str]:
    """A sentence for each. Show them wherever a judge's scores are shown."""
    answers = _reviewed_answers(settings) if settings.small_judge else []
    return [
        _("The judge “%(judge)s” is untrusted. %(doubt)s") % dict(agreement)
        for judge in judges_of(settings)
        if not (agreement := _agreement(judge, answers)).is_trusted
    ]


def _judged_part(scores: Mapping[str, Any]) -> float:
    """Performance is the same on both sides, and would make any judge look better."""
    return DEFAULT_WEIGHTS.mean_of({**scores, "performance": 0})


def _agreement(judge: LanguageModel, answers: Sequence[_Answer]) -> Agreement:
    basis = basis_of(judge)
    people = [answer.people for answer in answers if basis in answer.judgements]
    its = [answer.judgements[basis] for answer in answers if basis in answer.judgements]
    found = pearson(list(map(_judged_part, people)), list(map(_judged_part, its)))
    parts = {n: pearson([p[n] for p in people], [float(j[n]) for j in its]) for n in JUDGED}
    doubt = ""
    if len(its) < MIN_ANSWERS:
        doubt = _("It has been compared with people on %(count)d answers, and needs %(least)d.")
    elif not found:
        doubt = _("Its scores, or people's, are all the same.")
    elif round(found.r, 9) <= TRUSTED_ABOVE:
        doubt = _("Its correlation with people is %(r).2f, and must be above %(bar).1f.")
    figures = {"count": len(its), "least": MIN_ANSWERS, "bar": TRUSTED_ABOVE}
    interval = found._asdict() if found else {}
    return Agreement(
        judge=judge.name,
        answers=len(its),
        by_dimension={name: part.r if part else None for name, part in parts.items()},
        is_trusted=not doubt,
        doubt=doubt % (figures | interval),
        **interval,
    )


def _proposal(
    settings: EvalSettings, skill: str, answers: Sequence[_Answer]
) -> ProposedWeights | None:
    """A dimension that never varied keeps its weight: the reviews say nothing about it."""
    rows = [answer.people for answer in answers if skill in ("", answer.skill)]
    if len(rows) < MIN_ANSWERS:
        return None
    columns = {name: [row[name] for row in rows] for name in DIMENSIONS}
    if not (fitted := [name for name in DIMENSIONS if varies(columns[name])]):
        return None
    overall = [row["overall"] for row in rows]
    slopes, r_squared = non_negative_fit([columns[name] for name in fitted], overall)
    if not any(slopes):
        return None
    current = weights_for(settings, skill)
    percents = {name: float(share * 100) for name, share in current}
    free = sum(percents[name] for name in fitted)
    percents |= {name: free * s / sum(slopes) for name, s in zip(fitted, slopes, strict=True)}
    return ProposedWeights(
        skill=skill,
        answers=len(rows),
        current=current,
        proposed=_in_whole_percents(percents),
        r_squared=r_squared,
    )


def _in_whole_percents(percents: Mapping[str, float]) -> Weights:
    """By largest remainder, so that they still add up."""
    whole = {name: int(percent) for name, percent in percents.items()}
    for name in sorted(whole, key=lambda n: whole[n] - percents[n])[: 100 - sum(whole.values())]:
        whole[name] += 1
    return Weights(**{name: Decimal(percent) / 100 for name, percent in whole.items()})
