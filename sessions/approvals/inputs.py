"""What people send about a call, from a page or over a protocol."""

from typing import Annotated, Literal

import pydantic

from config.core.shapes import Frozen, NoNul

Remark = Annotated[str, pydantic.StringConstraints(strip_whitespace=True, max_length=2000), NoNul]


class DecisionInput(Frozen):
    decision: Literal["approve", "reject"]
    reason: Remark | None = pydantic.Field(
        None, description="Required for a rejection, and to repeat a write."
    )
    facts_seen: str = pydantic.Field(
        "", max_length=64, description="The approval's `changed_facts`, if it has any."
    )


class OutcomeInput(Frozen):
    happened: pydantic.StrictBool
    note: Remark = pydantic.Field(min_length=1, description="How you know.")
