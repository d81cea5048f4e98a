"""Turning two-step sign-in on and off, and checking codes.

Used codes and failures are kept in the person's row, under its lock, so all processes share them.
"""

import math
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.second_factor import codes
from config.accounts.sign_in import require_may_use_password
from config.accounts.sign_in_models import SecondFactor
from config.accounts.tokens import digest_of
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid, Refusal, TooManyRequests

FAILURES_BEFORE_A_PAUSE = 5
FIRST_PAUSE_MINUTES, LONGEST_PAUSE_MINUTES = 5, 24 * 60


def factors_in_use() -> QuerySet[SecondFactor]:
    return SecondFactor.objects.exclude(confirmed_at=None)


def needs_code(user: User) -> bool:
    return factors_in_use().filter(user=user).exists()


@transaction.atomic
def begin_setup(user: User) -> None:
    """Always with a new secret: someone else may have seen an earlier one."""
    require_may_use_password(user)
    factor, _is_new = SecondFactor.objects.select_for_update().get_or_create(user=user)
    if factor.confirmed_at:
        raise Conflict(_("Two-step sign-in is already on."))
    factor.secret = codes.new_secret()
    factor.save()


@transaction.atomic
def finish_setup(user: User, code: str, password: str) -> list[str]:
    """Return the recovery codes. `password` is the present one, which the caller has checked."""
    factor = SecondFactor.objects.select_for_update().filter(user=user, confirmed_at=None).first()
    step = factor and codes.step_of(codes.as_typed(code), factor.secret, timezone.now())
    if not (factor and step):
        raise Invalid(_("That code does not match. Check your phone's clock, and try the next."))
    factor.confirmed_at, factor.last_step = timezone.now(), step
    # A new hash of the same password ends the sessions that were opened without a code.
    user.set_password(password)
    user.save(update_fields=["password"])
    return _replace_recovery_codes(factor, "second_factor.enabled")


def check_code(user: User, code: str) -> None:
    """Spend a code of either kind. Call it outside any transaction, which would undo the count."""
    with transaction.atomic():
        factor = factors_in_use().select_for_update().filter(user=user).first()
        refusal = _try(factor, codes.as_typed(code)) if factor else _not_on()
    if refusal:
        raise refusal


def renew_recovery_codes(user: User, code: str) -> list[str]:
    check_code(user, code)
    with transaction.atomic():
        if factor := factors_in_use().select_for_update().filter(user=user).first():
            return _replace_recovery_codes(factor, "second_factor.recovery_codes_renewed")
    raise _not_on()


def turn_off(user: User, code: str) -> None:
    check_code(user, code)
    _remove(user, "second_factor.disabled", user.username)


def reset_second_factor(user: User, *, actor: Caller) -> None:
    if not actor.is_superuser:
        raise Forbidden(_("Only an administrator can reset two-step sign-in."))
    if actor.id == user.pk:
        raise Conflict(_("Turn your own off on your profile, with a code."))
    _remove(user, "second_factor.reset", actor.username)


@transaction.atomic
def _remove(user: User, action: str, actor: str) -> None:
    if SecondFactor.objects.filter(user=user).delete()[0]:
        audit.record(action, user, actor=actor)


def _replace_recovery_codes(factor: SecondFactor, action: str) -> list[str]:
    recovery_codes = codes.new_recovery_codes()
    factor.recovery_digests = list(map(digest_of, recovery_codes))
    factor.save()
    audit.record(action, factor.user, actor=factor.user.username)
    return list(map(codes.in_fours, recovery_codes))


def _try(factor: SecondFactor, code: str) -> Refusal | None:
    if paused := _pause_of(factor):
        return paused
    is_right = _spend(factor, code)
    factor.failures = 0 if is_right else factor.failures + 1
    rounds, since_last_round = divmod(factor.failures, FAILURES_BEFORE_A_PAUSE)
    if rounds and not since_last_round:
        minutes = min(FIRST_PAUSE_MINUTES * 2 ** (rounds - 1), LONGEST_PAUSE_MINUTES)
        factor.paused_until = timezone.now() + timedelta(minutes=minutes)
        details = {"failures": factor.failures, "minutes": minutes}
        audit.record("second_factor.paused", factor.user, actor=audit.SYSTEM, details=details)
    factor.save()
    if is_right:
        return None
    return _pause_of(factor) or Invalid(_("That code is wrong, or was already used."))


def _spend(factor: SecondFactor, code: str) -> bool:
    step = codes.step_of(code, factor.secret, timezone.now())
    if step and step > factor.last_step:
        factor.last_step = step
        return True
    if digest_of(code) not in factor.recovery_digests:
        return False
    factor.recovery_digests.remove(digest_of(code))
    user, details = factor.user, {"left": len(factor.recovery_digests)}
    audit.record("second_factor.recovery_code_used", user, actor=user.username, details=details)
    return True


def _pause_of(factor: SecondFactor) -> Refusal | None:
    now = timezone.now()
    seconds = math.ceil(((factor.paused_until or now) - now).total_seconds())
    if seconds <= 0:
        return None
    message = _("Too many wrong codes. Try again in %d min, or ask an administrator to reset it.")
    return TooManyRequests(message % math.ceil(seconds / 60), retry_after_seconds=seconds)


def _not_on() -> Refusal:
    return Conflict(_("Two-step sign-in is not on."))
