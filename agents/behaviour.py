"""An agent's settings for long work: compaction, memory and masking. A version fixes them."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self, get_args

from django.utils.translation import gettext as _
from pydantic import AfterValidator, Field, StrictBool, StrictInt, field_validator, model_validator

from config.core import exact_json
from config.core.shapes import ExactNumber, Frozen, NoNul
from config.core.text import one_line

Masked = Literal["card", "bank_account", "id_number"]


class Compaction(Frozen):
    """Any of the three thresholds starts it."""

    enabled: StrictBool = True
    max_messages: StrictInt = Field(30, ge=2, le=10_000)
    keep_messages: StrictInt = Field(10, ge=0)
    window_share: ExactNumber = Field(
        default_factory=lambda: Decimal("0.7"), ge=Decimal("0.1"), le=Decimal("0.95")
    )
    max_bytes: StrictInt = Field(400_000, ge=1000, le=20_000_000)

    @model_validator(mode="before")
    @classmethod
    def _keeps_a_third(cls, values: Any) -> Any:
        """Unless it is stated, and never more than the usual number."""
        if isinstance(values, dict) and isinstance(most := values.get("max_messages"), int):
            usual = cls.model_fields["keep_messages"].default
            return {"keep_messages": max(0, min(usual, most // 3)), **values}
        return values

    @model_validator(mode="after")
    def _keeps_fewer(self) -> Self:
        if self.keep_messages >= self.max_messages:
            raise ValueError(_("keep_messages must be less than max_messages."))
        return self


class MemoryField(Frozen):
    name: str = Field(pattern=r"^\w+$", max_length=50)
    description: Annotated[str, Field(min_length=1, max_length=300), NoNul]

    @field_validator("description", mode="before")
    @classmethod
    def _on_one_line(cls, text: object) -> object:
        return one_line(text) if isinstance(text, str) else text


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


def _in_usual_order(kinds: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(kind for kind in get_args(Masked) if kind in kinds)


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


Masking = Annotated[tuple[Masked, ...], AfterValidator(_in_usual_order)]
MiddlewareNames = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=200), NoNul], ...],
    Field(max_length=20),
    AfterValidator(_each_once),
]


class Behaviour(Frozen):
    """The columns of a draft that hold JSON. A snapshot and agent.yaml have the same keys."""

    compaction: Compaction = Compaction()
    memory: Memory = Memory()
    masking: Masking = ()
    middleware: MiddlewareNames = ()

    @classmethod
    def of(cls, holder: object) -> Self:
        return cls(**{name: getattr(holder, name) for name in cls.model_fields})

    def stated(self) -> dict[str, Any]:
        """Each column as plain JSON, without what would be so anyway."""
        compaction = self.compaction.model_dump(exclude_defaults=True, exclude={"keep_messages"})
        if Compaction(**compaction) != self.compaction:
            compaction["keep_messages"] = self.compaction.keep_messages
        memory = self.memory.model_dump(exclude_defaults=True)
        values = {**dict(self), "compaction": compaction, "memory": memory}
        return exact_json.loads(exact_json.dumps(values))
