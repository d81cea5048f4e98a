"""An agent's settings for long work: compaction, memory and masking. A version fixes them."""

from decimal import Decimal
from typing import Literal, Self

from django.utils.translation import gettext as _
from pydantic import Field, StrictBool, StrictInt, model_validator

from config.core.shapes import ExactNumber, Frozen

Masked = Literal["card", "bank_account", "id_number"]


class Compaction(Frozen):
    """Any of the three thresholds starts it."""

    enabled: StrictBool = True
    max_messages: StrictInt = Field(30, ge=2, le=10_000)
    keep_messages: StrictInt = Field(10, ge=0)
    window_share: ExactNumber = Field(Decimal("0.7"), ge=Decimal("0.1"), le=Decimal("0.95"))
    max_bytes: StrictInt = Field(400_000, ge=1000, le=20_000_000)

    @model_validator(mode="after")
    def _keeps_fewer(self) -> Self:
        if self.keep_messages >= self.max_messages:
            raise ValueError(_("keep_messages must be less than max_messages."))
        return self


class MemoryField(Frozen):
    name: str = Field(pattern=r"^\w{1,50}$")
    description: str = Field(min_length=1, max_length=300)


USUAL_FIELDS = (
    MemoryField(name="preferences", description="How the user wants answers and work done."),
    MemoryField(name="habits", description="What the user does regularly, and when."),
    MemoryField(name="usual_entities", description="The entities and accounts that they work on."),
)


class Memory(Frozen):
    enabled: StrictBool = False
    fields: tuple[MemoryField, ...] = Field(USUAL_FIELDS, min_length=1, max_length=20)
    collect: Literal["after_each_run", "when_idle", "when_asked"] = "after_each_run"
    idle_minutes: StrictInt = Field(10, ge=1, le=1440)
    max_tokens: StrictInt = Field(500, ge=50, le=10_000)
    """Its share of the prompt."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({field.name for field in self.fields}) < len(self.fields):
            raise ValueError(_("Two fields have the same name."))
        return self
