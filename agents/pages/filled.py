from typing import Annotated

from pydantic import BeforeValidator, Field

from agents.pages.components import MAX_FIELDS, Name
from config.core.shapes import Frozen


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


# In a union of str and int, a refusal's path would end in the name of a type.
Answer = Annotated[str | None, BeforeValidator(_whole_number_as_text)]


class FilledForm(Frozen):
    """A form's answers, as a program sends them."""

    name: Name
    values: Annotated[dict[str, Answer], Field(max_length=MAX_FIELDS)] = Field(
        description="By field. Amounts are strings, dates as 2027-01-31, files the ids of uploads."
    )
