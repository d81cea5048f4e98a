"""Building blocks for the pydantic shapes of stored and received data."""

from decimal import Decimal
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, ConfigDict, PlainSerializer

from config.core.exact_json import Number


class Frozen(pydantic.BaseModel):
    """Unknown keys are refused: a misspelt `quorum` must not pass as a quorum of one."""

    model_config = ConfigDict(frozen=True, extra="forbid")


def _refuse_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("Text cannot hold the NUL character")
    return text


def _as_number(value: Decimal) -> Any:
    return Number(value)


NoNul = AfterValidator(_refuse_nul)
ExactNumber = Annotated[Decimal, PlainSerializer(_as_number, return_type=Any)]
