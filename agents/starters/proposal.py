from typing import Annotated

import pydantic
from pydantic import AfterValidator, StringConstraints

from agents.models.agent import MAX_PROMPT_LENGTH
from config.core.fields import without_nul

_Text = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(without_nul)]
_Question = Annotated[_Text, pydantic.Field(max_length=300)]


class Proposal(pydantic.BaseModel):
    """What fills the form of a new agent, for a person to review and save.

    It has no place for approval, audience or owners, so no template or model can set them.
    """

    name: _Text = pydantic.Field(min_length=1, max_length=100)
    description: _Text = pydantic.Field("", max_length=300)
    instructions: _Text = pydantic.Field(min_length=1, max_length=MAX_PROMPT_LENGTH)
    suggested_questions: list[_Question] = pydantic.Field([], max_length=10)
    tools: list[_Text] = []
