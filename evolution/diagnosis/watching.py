"""Live scores against their own past and against the evaluation, and the alerts for both."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.alerts import close_alert, raise_alert
from config.core import exact_json
from config.core.console.base import page_of
from evolution.diagnosis.online import midnight
from evolution.judging.calibration import untrusted_judges
from evolution.judging.scores import current_basis, performance_of_result, rubric_score
from evolution.judging.statistics import chance_of_so_low
from evolution.models import Diagnosis, EvalSettings, Evaluation

PERIOD = timedelta(days=60)
MAX_SCORES = 5000
RECENT = 50
MIN_COUNT = 20
SIGNIFICANCE = 0.001
"""The data change once a day, so at most about 3% of months have a false alert of a kind."""
MIN_DIFFERENCE = 0.25
"""In points. An incident ends once the difference is under half of this."""


class Contrast(BaseModel):
    kind: str = Field(description="`drift` or `gap`.")
    version: int | None = None
    live: float
    live_count: int = Field(description="Of conversations.")
    reference: float = Field(description="The earlier live score, or the evaluation's.")
    reference_count: int
    p_value: float

    @property
    def is_alarming(self) -> bool:
        is_large = abs(self.live - self.reference) >= MIN_DIFFERENCE
        return is_large and self.p_value < SIGNIFICANCE

    @property
    def sentence(self) -> str:
        if self.kind == "drift":
            words = _(
                "The latest %(live_count)d conversations score %(live).2f, and the "
                "%(reference_count)d before them %(reference).2f (p = %(p_value).2g)."
            )
        else:
            words = _(
                "Version %(version)d scores %(live).2f in %(live_count)d live conversations, and "
                "%(reference).2f on %(reference_count)d cases (p = %(p_value).2g)."
            )
        return words % dict(self)


class _Conversation(NamedTuple):
    at: datetime
    version: int
    score: float


def contrasts_of(settings: EvalSettings) -> list[Contrast]:
    """Those for which there are enough scores, up to last midnight."""
    if not settings.small_judge:
        return []
    live = _conversations(settings)
    contrasts = [_drift(live), _gap(settings, live)]
    return list(filter(None, contrasts))


def _conversations(settings: EvalSettings) -> list[_Conversation]:
    """Newest first. The runs of one conversation are not independent, so they count once."""
    end, grouped = midnight(), defaultdict(list)
    rows = settings.agent.live_scores.filter(
        created_at__gte=end - PERIOD, created_at__lt=end, verdict__isnull=False
    ).order_by("-created_at", "-pk")
    columns = "run__session", "created_at", "version", "verdict", "performance", "skill"
    for session, at, version, *judged in rows.values_list(*columns)[:MAX_SCORES]:
        if (score := rubric_score(judged[0], judged[1], judged[2], settings)) is not None:
            grouped[session].append(_Conversation(at, version, score))
    return [
        runs[0]._replace(score=fmean(run.score for run in runs if run.version == runs[0].version))
        for runs in grouped.values()
    ]


def _drift(live: Sequence[_Conversation]) -> Contrast | None:
    yesterday = midnight() - timedelta(days=1)
    count = max(RECENT, sum(each.at >= yesterday for each in live))
    scores = [each.score for each in live]
    recent, earlier = scores[:count], scores[count:]
    if len(earlier) < MIN_COUNT:
        return None
    return _contrast("drift", recent, earlier, chance_of_so_low(recent, earlier))


def _gap(settings: EvalSettings, live: Sequence[_Conversation]) -> Contrast | None:
    """By the rubric alone on both sides: a live run has no exact checks."""
    if not (version := settings.agent.current_version):
        return None
    online = [each.score for each in live if each.version == version.number]
    done = settings.agent.evaluations.filter(
        digest=version.digest, state=Evaluation.State.DONE, is_judged=True
    )
    if len(online) < MIN_COUNT or not (evaluation := done.defer("content").first()):
        return None
    results = evaluation.results.select_related("case").defer("answer", "calls", "case__data")
    scores = [
        rubric_score(each.verdict, performance_of_result(each), each.case.skill, settings)
        for each in results
    ]
    if len(offline := [score for score in scores if score is not None]) < MIN_COUNT:
        return None
    p_value = min(1, 2 * min(chance_of_so_low(online, offline), chance_of_so_low(offline, online)))
    return _contrast("gap", online, offline, p_value, version.number)


def _contrast(
    kind: str, live: list[float], reference: list[float], p_value: float, version: int | None = None
) -> Contrast:
    return Contrast(
        kind=kind,
        version=version,
        live=fmean(live),
        live_count=len(live),
        reference=fmean(reference),
        reference_count=len(reference),
        p_value=p_value,
    )


def watch_scores(settings: EvalSettings) -> None:
    """An incident also ends when its version, the judges or the weights are replaced."""
    yardstick = exact_json.digest([current_basis(settings), settings.weights])
    prefix = f"scores/{settings.agent_id}/{yardstick[:12]}"
    contrasts = {f"{prefix}/{each.kind}/{each.version}": each for each in contrasts_of(settings)}
    with transaction.atomic():
        row = Diagnosis.objects.filter(agent=settings.agent)
        before, now = row.select_for_update(no_key=True).get().incidents, {}
        for incident, contrast in contrasts.items():
            if incident in before:
                if _goes_on(contrast, float(before[incident])):
                    now[incident] = before[incident]
            elif contrast.is_alarming:
                now[incident] = contrast.reference
                _raise(incident, contrast, settings)
        for incident in before.keys() - now.keys():
            close_alert(incident)
        row.update(incidents=now)


def _goes_on(contrast: Contrast, baseline: float) -> bool:
    """Drift is held to the baseline of its first day, as poor scores soon become the past."""
    if contrast.kind == "drift":
        return contrast.is_alarming or baseline - contrast.live >= MIN_DIFFERENCE / 2
    return abs(contrast.live - contrast.reference) >= MIN_DIFFERENCE / 2


def _raise(incident: str, contrast: Contrast, settings: EvalSettings) -> None:
    titles = {
        "drift": _("The live scores of “%s” have fallen"),
        "gap": _("“%s” scores differently live than in its evaluation"),
    }
    raise_alert(
        incident,
        f"score_{contrast.kind}",
        titles[contrast.kind] % settings.agent.slug,
        [contrast.sentence, *untrusted_judges(settings)],
        agent=settings.agent,
        path=page_of(settings.agent, "diagnosis"),
    )
