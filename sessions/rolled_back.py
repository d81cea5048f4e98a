"""Runs of a candidate that has since been rolled back."""

import uuid
from collections.abc import Iterable

from django.db.models import F

from gray_release.models import Release
from sessions.models import Run


def rolled_back_among(runs: Iterable[Run]) -> set[uuid.UUID]:
    """Their ids, unless that version has been made live after all. Give no sub-agent's run."""
    of_candidates = Run.objects.filter(pk__in=[run.pk for run in runs if run.is_candidate])
    ended = of_candidates.filter(version__release__status=Release.Status.ROLLED_BACK)
    not_live = ended.exclude(version=F("session__agent__current_version"))
    return set(not_live.values_list("pk", flat=True))
