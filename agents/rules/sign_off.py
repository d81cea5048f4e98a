"""What a call needs before it counts as signed off, and how two such demands combine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, model_validator

from config.core.shapes import Frozen

DEFAULT_EXPIRY_MINUTES = 3 * 24 * 60
MAX_EXPIRY_MINUTES = 90 * 24 * 60


class Mode(models.TextChoices):
    """From the loosest to the strictest."""

    NONE = "none", gettext_lazy("Run at once")
    AFTER = "after", gettext_lazy("Run, then review the result")
    BEFORE = "before", gettext_lazy("Approve first")
    DENY = "deny", gettext_lazy("Deny")

    @property
    def needs_a_person(self) -> bool:
        return self in (Mode.AFTER, Mode.BEFORE)


_STRICTNESS = {mode: rank for rank, mode in enumerate(Mode)}


@dataclass(frozen=True, slots=True, order=True)
class Signers:
    """`quorum` people of `group`. After a wait, people of `escalate_to` count as well."""

    group: str
    quorum: int = 1
    escalate_to: str = ""
    escalate_after_minutes: int = 0
    of_account: bool = field(default=False, compare=False)
    """No rule names the group: it signs in the place of the service account that asked."""
    without: Sequence[int] = field(default=(), compare=False)
    """The ids of those who could act as that account, and so count no more than it does."""

    def phrase(self) -> str:
        return _("%(quorum)d of %(group)s") % {"quorum": self.quorum, "group": self.group}

    def combined_with(self, other: "Signers") -> "Signers":
        """The least that satisfies both demands on one group."""
        quorum = max(self.quorum, other.quorum)
        if self.escalate_to != other.escalate_to:
            return Signers(self.group, quorum)
        wait = max(self.escalate_after_minutes, other.escalate_after_minutes)
        return Signers(self.group, quorum, self.escalate_to, wait)


@dataclass(frozen=True, slots=True)
class Demand:
    mode: Mode
    signers: tuple[Signers, ...] = ()
    """Empty: the requester confirms."""
    expires_in_minutes: int = DEFAULT_EXPIRY_MINUTES

    def covers(self, other: "Demand") -> bool:
        """Whether this is at least as strict, in mode and in signers."""
        combined = strictest([self, other])
        return (combined.mode, combined.signers) == (self.mode, self.signers)

    def phrase(self) -> str:
        who = _(" and ").join(signers.phrase() for signers in self.signers) or _("the requester")
        return {
            Mode.NONE: _("run it at once"),
            Mode.AFTER: _("run it, then have the result reviewed by %s") % who,
            Mode.BEFORE: _("first get approval from %s") % who,
            Mode.DENY: _("deny it"),
        }[self.mode]


def strictest(demands: Iterable[Demand]) -> Demand:
    """The strictest mode, with everyone who must sign for any of them."""
    demands = list(demands)
    mode = max((demand.mode for demand in demands), key=_STRICTNESS.__getitem__)
    if not mode.needs_a_person:
        return Demand(mode)
    signed = [demand for demand in demands if demand.mode.needs_a_person]
    by_group: dict[str, Signers] = {}
    for signers in (signers for demand in signed for signers in demand.signers):
        by_group[signers.group] = signers.combined_with(by_group.get(signers.group, signers))
    expiry = min(demand.expires_in_minutes for demand in signed)
    return Demand(mode, tuple(sorted(by_group.values())), expiry)


class SignOff(Frozen):
    """A demand as people write it, in a form or a bundle."""

    mode: Mode
    approvers: str | None = Field(None, min_length=1, max_length=150)
    quorum: int = Field(1, ge=1, le=20, strict=True)
    expires_in_minutes: int = Field(DEFAULT_EXPIRY_MINUTES, ge=1, le=MAX_EXPIRY_MINUTES)
    escalate_to: str | None = Field(None, min_length=1, max_length=150)
    escalate_after_minutes: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if problem := self.contradiction():
            raise ValueError("{}: {}".format(*problem))
        return self

    def contradiction(self) -> tuple[str, str] | None:
        """A field that makes no sense beside the others, and why."""
        if self.approvers and not Mode(self.mode).needs_a_person:
            return "approvers", _("Nobody signs in this mode, so it takes no approver group.")
        if self.quorum > 1 and not self.approvers:
            return "quorum", _("More than one signature needs an approver group.")
        if self.escalate_to and self.approvers in (None, self.escalate_to):
            return "escalate_to", _("Escalation goes from an approver group to another group.")
        if self.escalate_after_minutes and not self.escalate_to:
            return "escalate_to", _("Choose the group to escalate to.")
        if (self.escalate_after_minutes or 0) >= self.expires_in_minutes:
            return "escalate_after_minutes", _("Escalation must come before expiry.")
        return None

    @property
    def demand(self) -> Demand:
        if not self.approvers:
            return Demand(self.mode, (), self.expires_in_minutes)
        signers = Signers(self.approvers, self.quorum)
        if self.escalate_to:
            wait = self.escalate_after_minutes or max(self.expires_in_minutes // 2, 1)
            signers = Signers(self.approvers, self.quorum, self.escalate_to, wait)
        return Demand(self.mode, (signers,), self.expires_in_minutes)
