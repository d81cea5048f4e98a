"""The check that steps, promotes or rolls back each running release."""

import logging
from collections.abc import Callable
from contextlib import suppress

from django.db import transaction
from django.utils.translation import gettext as _

from agents.alerts import raise_alert
from config.accounts.caller import Caller
from config.core import audit
from config.core.console.base import page_of
from config.core.errors import Conflict
from gray_release import releases
from gray_release.judging import Evidence, Judgement, judge
from gray_release.models import Release

logger = logging.getLogger(__name__)

_SYSTEM = Caller.command(audit.SYSTEM)

_sources: list[Callable[[Release], Evidence]] = []


def gives_evidence(source: Callable[[Release], Evidence]) -> Callable[[Release], Evidence]:
    """For the package above, which knows the runs."""
    _sources[:] = [source]
    return source


def judgement_of(release: Release) -> Judgement:
    return judge(release.plan, _sources[0](release), is_paused=release.is_paused)


def check_releases() -> None:
    for release in Release.objects.filter(status=Release.Status.RUNNING):
        try:
            with suppress(Conflict):  # Someone ended it meanwhile.
                _act(release, judgement_of(release))
        except Exception:
            logger.exception("The check of the %s failed", release)


@transaction.atomic
def _act(seen: Release, judgement: Judgement) -> None:
    if judgement.action == "wait" and judgement.verdict != "worse" and not judgement.is_split_off:
        return
    release, why = releases.lock_running(seen.pk), judgement.reasons
    if (release.settings, release.is_paused) != (seen.settings, seen.is_paused):
        return  # The next check judges it as it is now.
    if judgement.action == "roll_back":
        releases.abort(release.pk, actor=_SYSTEM, evidence=why)
        _alert(release, "rollback", _("%s was rolled back"), why)
    elif judgement.action == "step":
        step = {"percent": judgement.next_percent}
        releases.change_plan(release.pk, step, actor=_SYSTEM, evidence=why)
    elif judgement.action == "promote":
        releases.promote(release.pk, actor=_SYSTEM, evidence=why)
    elif judgement.action == "ask":
        _alert(release, "ask", _("%s is ready to be promoted"), why)
    elif judgement.action == "warn":
        _alert(release, "doubt", _("%s keeps failing"), why)
    elif judgement.verdict == "worse":
        _alert(release, "worse", _("%s is worse than the stable version"), why)
    else:
        _alert(release, "split", _("The users of %s are not split as set"), why[-1:])


def _alert(release: Release, topic: str, title: str, evidence: list[str]) -> None:
    raise_alert(
        f"release/{release.pk}/{topic}",
        "rollback" if topic == "rollback" else "release",
        title % release.candidate,
        evidence,
        agent=release.agent,
        path=page_of(release.agent, "release"),
    )
