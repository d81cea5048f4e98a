"""What a publisher says about a candidate. The package gray_release acts on it."""

from typing import Annotated, Literal, Self

from django.contrib.auth.models import Group
from django.dispatch import Signal
from django.utils.translation import gettext as _
from pydantic import Field, StrictBool, StrictInt, model_validator

from config.accounts.models import User
from config.core.errors import Invalid
from config.core.shapes import Frozen, NoNul

USUAL_STEPS = (5, 25, 50, 100)
EVEN_SHARE = 50

Percent = Annotated[StrictInt, Field(ge=0, le=100)]
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=150), NoNul], ...], Field(max_length=1000)
]

candidate_published = Signal()
"""Sent with `version`, `plan` and `actor`, inside the transaction, under the agent's lock."""
version_made_current = Signal()
"""The same, with `version` and `actor`."""


class GrayPlan(Frozen):
    """Whoever is in any of `users`, `groups`, `environments` and `percent` gets the candidate."""

    percent: Percent = Field(
        5, description="Default: 50 in an A/B test. In a canary 5, or 0 if anybody is named."
    )
    users: Names = ()
    groups: Names = ()
    environments: Names = ()
    kind: Literal["canary", "ab_test"] = Field("canary", description="An A/B test takes no steps.")
    steps: tuple[Percent, ...] = Field(
        USUAL_STEPS, max_length=20, description="Reaching 100 promotes it. None are taken from 0."
    )
    min_users: StrictInt = Field(5, ge=1, description="On the candidate, for each step.")
    min_runs: StrictInt = Field(50, ge=1)
    min_minutes: StrictInt = Field(30, ge=0, le=525_600)
    min_success_percent: Percent = 90
    last_step_waits: StrictBool = Field(False, description="Whether a person must promote it.")
    auto_rollback: StrictBool = True

    @model_validator(mode="before")
    @classmethod
    def _with_the_usual_share(cls, given: object) -> object:
        if isinstance(given, dict) and given.get("kind") == "ab_test":
            return {"percent": EVEN_SHARE, **given}
        if isinstance(given, dict) and any(map(given.get, ("users", "groups", "environments"))):
            return {"percent": 0, **given}
        return given

    @model_validator(mode="after")
    def _steps_rise(self) -> Self:
        if list(self.steps) != sorted(set(self.steps)):
            raise ValueError(_("Each step must be larger than the one before."))
        return self

    @property
    def names_anybody(self) -> bool:
        return bool(self.users or self.groups or self.environments)

    def check_split(self, *, within: str = "") -> None:
        is_one_sided = self.percent == 100 or not (self.percent or self.names_anybody)
        if self.kind == "ab_test" and is_one_sided:
            raise Invalid(_("An A/B test needs people on both versions."), field=within + "percent")

    def check_names(self, *, within: str = "") -> None:
        """A misspelt name would leave its people on the stable version, unnoticed."""
        known = {
            "users": User.objects.filter(username__in=self.users).values_list("username"),
            "groups": Group.objects.filter(name__in=self.groups).values_list("name"),
        }
        for field, rows in known.items():
            if unknown := set(getattr(self, field)) - {name for (name,) in rows}:
                message = _("These do not exist: %s.") % ", ".join(sorted(unknown))
                raise Invalid(message, field=within + field)
