from typing import Annotated

from pydantic import Field, StrictInt

from agents.pages.components import MAX_FIELDS, Name
from config.core.shapes import Frozen


class FilledForm(Frozen):
    """A form's answers, as a program sends them."""

    name: Name
    values: Annotated[dict[str, str | StrictInt | None], Field(max_length=MAX_FIELDS)] = Field(
        description="By field. Amounts are strings, dates as 2027-01-31, files the ids of uploads."
    )
