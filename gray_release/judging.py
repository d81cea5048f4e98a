"""What the runs so far say about a release, and what is to be done. It reads nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from django.utils.translation import gettext as _

from agents.candidates import GrayPlan
from gray_release.sequential import Sighting, split_is_off, strength

STREAK = 10
STABLE_SUCCEEDS_FROM = 0.8
NEARBY_SECONDS = 600
SIGN_OF_HARM = 0.1
"""Evidence this strong stops the steps, long before it is enough for a rollback."""


class Attempt(NamedTuple):
    at: float
    user: int
    is_failure: bool
    is_outage: bool = False
    """It failed for want of a model that the other version uses too."""


class Count(NamedTuple):
    users: int
    runs: int
    failures: int

    def in_words(self) -> str:
        return _("%(failures)d of %(runs)d runs, by %(users)d users, went badly") % self._asdict()


@dataclass(frozen=True, slots=True)
class Evidence:
    sightings: Sequence[Sighting]
    latest: Sequence[Attempt]
    """The candidate's last ten runs, oldest first."""
    stable_nearby: Sequence[Attempt]
    """The stable version's, from shortly before the first of those."""
    candidate: Count
    stable: Count
    in_step: Count
    """The candidate's, since the percentage last changed."""
    minutes_in_step: float


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Literal["worse", "better", "too_early"]
    action: Literal["roll_back", "step", "promote", "ask", "warn", "wait"]
    reasons: list[str]
    next_percent: int | None = None
    is_split_off: bool = False


def judge(plan: GrayPlan, evidence: Evidence, *, is_paused: bool = False) -> Judgement:
    found, is_split_off = strength(evidence.sightings), split_is_off(evidence.sightings)
    figures = [
        _("Candidate: %s.") % evidence.candidate.in_words(),
        _("Stable version: %s.") % evidence.stable.in_words(),
    ]
    harm = _streak(evidence.latest, evidence.stable_nearby)
    if found.worse >= 1:
        harm = harm or _("More of the candidate's users meet failures than chance can explain.")
    if harm:
        action: Literal["roll_back", "wait"] = "roll_back" if plan.auto_rollback else "wait"
        return Judgement("worse", action, [harm, *figures], is_split_off=is_split_off)
    if _is_streak(evidence.latest) and not _witnesses(evidence.latest, evidence.stable_nearby):
        doubt = _(
            "The candidate's last %d runs all went badly. No run of the stable version shows "
            "whether this is an outage, so a person must decide."
        )
        return Judgement("too_early", "warn", [doubt % STREAK, *figures], None, is_split_off)
    verdict: Literal["better", "too_early"] = "better" if found.better >= 1 else "too_early"
    step = next((step for step in plan.steps if step > plan.percent or step == 100), None)
    lacking = _lacking(plan, evidence, step, is_paused)
    if found.worse >= SIGN_OF_HARM:
        lacking.append(_("There is a sign that the candidate is worse."))
    if is_split_off:
        lacking.append(_("The users are not split as the percentage says."))
    if lacking:
        return Judgement(verdict, "wait", lacking, step, is_split_off)
    if step != 100:
        return Judgement(verdict, "step", figures, step)
    return Judgement(verdict, "ask" if plan.last_step_waits else "promote", figures, step)


def _is_streak(latest: Sequence[Attempt]) -> bool:
    is_shared = len({run.user for run in latest}) > 1
    return len(latest) >= STREAK and is_shared and all(run.is_failure for run in latest)


def _witnesses(latest: Sequence[Attempt], stable: Sequence[Attempt]) -> list[Attempt]:
    """The stable version's runs that tell whether it worked during the streak."""
    first, last = latest[0].at, latest[-1].at
    before, after = [r for r in stable if r.at < first], [r for r in stable if r.at > last]
    during = [run for run in stable if first <= run.at <= last]
    # What went well before or after an outage must not outvote the failures next to the streak.
    nearest = during[-1:] or [*before[-1:], *after[:1]]
    if failed := [run for run in nearest if run.is_failure]:
        return failed
    if during:
        return during
    is_unproved = all(run.is_outage for run in latest) and not after
    return [] if is_unproved else [*before[-STREAK:], *after[:STREAK]]


def _streak(latest: Sequence[Attempt], stable: Sequence[Attempt]) -> str:
    if not _is_streak(latest):
        return ""
    users, witnesses = {run.user for run in latest}, _witnesses(latest, stable)
    successes = sum(not run.is_failure for run in witnesses)
    if not witnesses or successes < STABLE_SUCCEEDS_FROM * len(witnesses):
        return ""
    parts = {"streak": STREAK, "users": len(users), "good": successes, "all": len(witnesses)}
    message = _(
        "The candidate's last %(streak)d runs, by %(users)d users, all went badly, while "
        "%(good)d of %(all)d runs of the stable version went well."
    )
    return message % parts


def _lacking(plan: GrayPlan, evidence: Evidence, step: int | None, is_paused: bool) -> list[str]:
    if plan.kind == "ab_test" or step is None or not plan.percent:
        return [_("It takes no step by itself.")]
    users, runs, failures = evidence.in_step
    needs = {
        _("It is paused."): is_paused,
        _("This step needs %d more users.") % (plan.min_users - users): users < plan.min_users,
        _("This step needs %d more runs.") % (plan.min_runs - runs): runs < plan.min_runs,
        _("This step lasts at least %d minutes.") % plan.min_minutes: (
            evidence.minutes_in_step < plan.min_minutes
        ),
        _("Fewer than %d%% of its runs in this step went well.") % plan.min_success_percent: (
            (runs - failures) * 100 < plan.min_success_percent * runs
        ),
    }
    return [need for need, is_open in needs.items() if is_open]
