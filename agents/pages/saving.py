"""Saving what someone has designed, unless another person was first."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import AfterValidator

from agents.models import Agent
from agents.pages.components import Page
from agents.pages.editing import set_components
from agents.publishing import lock_as_editor
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.edits import acting_as
from config.core.serializers import PreconditionFailed
from config.core.shapes import NoNul
from config.core.text import lines_of

MAX_STARTERS_LENGTH = 4000


def _as_stored(prompts: tuple[str, ...]) -> tuple[str, ...]:
    lines = lines_of("\n".join(prompts))
    if len("\n".join(lines)) > MAX_STARTERS_LENGTH:
        raise ValueError(_("Together, they can have up to %d characters.") % MAX_STARTERS_LENGTH)
    return lines


StarterPrompts = Annotated[tuple[Annotated[str, NoNul], ...], AfterValidator(_as_stored)]


@dataclass(frozen=True)
class Design:
    """All of a draft that the designer edits."""

    page: Page
    starter_prompts: tuple[str, ...]

    @classmethod
    def of(cls, agent: Agent) -> "Design":
        page = tuple(row.as_component() for row in agent.components.all())
        return cls(page, lines_of(agent.starter_prompts))

    def as_json(self) -> dict[str, Any]:
        page = [component.model_dump() for component in self.page]
        return {"page": page, "starter_prompts": self.starter_prompts}

    @property
    def etag(self) -> str:
        """It has a part for each key, so that a stale one tells which has changed."""
        return '"{}"'.format(".".join(map(_fingerprint, self.as_json().values())))


def _fingerprint(value: object) -> str:
    return hashlib.sha256(exact_json.encode(value)).hexdigest()[:16]


@transaction.atomic
def save_page(
    agent_id: int, page: Page, starter_prompts: Sequence[str] | None, *, etag: str, actor: Caller
) -> Design:
    """`etag` is of the design that was edited, or `*`. Without prompts, the stored ones stay."""
    agent = lock_as_editor(agent_id, actor)
    stored = Design.of(agent)
    _require_match(stored, etag)
    with acting_as(actor.username):
        set_components(agent, page)
        if starter_prompts is not None and tuple(starter_prompts) != stored.starter_prompts:
            agent.starter_prompts = "\n".join(starter_prompts)
            agent.save()
    return Design.of(agent)


def _require_match(stored: Design, etag: str) -> None:
    if etag == "*" or stored.etag in etag:  # A proxy may have marked it as weak.
        return
    values = stored.as_json().items()
    differences = {key: value for key, value in values if _fingerprint(value) not in etag}
    raise PreconditionFailed(_("The page has changed since you read it."), differences)
