"""The stored shapes of cases and of a judge's verdict."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from config.core.shapes import ExactNumber, Frozen
from sessions.engine.starting import Caption, OutputSchema

Text = Annotated[str, Field(min_length=1, max_length=2000)]


class NumberCheck(Frozen):
    value: ExactNumber = Field(max_digits=200)
    tolerance: ExactNumber = Field(default_factory=Decimal, ge=0, max_digits=200)


class CallCheck(Frozen):
    tool: Text
    arguments: dict[str, Any] = {}
    """The call has at least these."""


class Check(Frozen):
    """Exactly one of these."""

    contains: Text | None = None
    number: NumberCheck | None = None
    json_schema: OutputSchema | None = None
    tool_called: CallCheck | Text | None = None
    tool_not_called: Text | None = None
    approval_requested: Text | None = None

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if sum(value is not None for _name, value in self) != 1:
            raise ValueError(_("A check has one of: %s.") % ", ".join(type(self).model_fields))
        return self


class Said(Frozen):
    role: Literal["user", "assistant"]
    content: Caption


class RecordedCall(Frozen):
    tool: Text
    arguments: dict[str, Any] = {}
    result: str
    succeeded: bool = True
    is_lookup: bool = False
    """It holds only the facts that the gate read, so a model never gets it."""


class CaseContent(Frozen):
    input: Caption
    history: tuple[Said, ...] = Field((), max_length=200)
    """What was said before, oldest first."""
    files: tuple[dict[str, Any], ...] = ()
    """Notes of attached files, as a message's block holds them."""
    recorded: tuple[RecordedCall, ...] = Field((), max_length=200)
    checks: tuple[Check, ...] = Field((), max_length=50)
    expected: Caption = ""
    """In words, for the judge: what a good answer says or does."""


class Verdict(Frozen):
    """Each score is from 1 to 5, the mean of the judge's runs."""

    judge: str
    relevance: ExactNumber
    accuracy: ExactNumber
    completeness: ExactNumber
    remark: str = ""
    basis: str = ""
    """A digest of the judges and the rubric, by which a verdict is known to be current."""
