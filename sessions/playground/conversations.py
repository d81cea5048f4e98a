"""A conversation in the playground: a session with the draft, and maybe one with live."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import pydantic
from django.db import transaction

from agents.models import Agent
from config.accounts.caller import Caller
from sessions.chat.parts import Turn
from sessions.engine.ending import cancel_run
from sessions.engine.starting import NewMessage
from sessions.models import Run
from sessions.playground.turns import rehearsed_turns
from sessions.rehearsals import start_rehearsal

RUNS_SHOWN = 40
"""Even, so that it never parts a draft's answer from the live one."""


class Conversation(pydantic.BaseModel):
    id: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)
    compare: bool = False
    """Fixed from the first message on, so that both sides have the same history."""

    def session_key(self, *, draft: bool) -> str:
        return f"{self.id}:{'draft' if draft else 'live'}"


@dataclass(frozen=True, slots=True)
class Exchange:
    """One message, and each side's answer to it."""

    question: str
    turns: Sequence[Turn]


@transaction.atomic
def send_message(
    agent: Agent, conversation: Conversation, text: str, message_id: str, *, caller: Caller
) -> Exchange:
    """Both sides start, or neither does."""
    for draft in (True, False) if conversation.compare else (True,):
        message = NewMessage(text, conversation.session_key(draft=draft), message_id)
        start_rehearsal(agent, message, caller=caller, draft=draft)
    return exchanges_of(agent, conversation, caller, message_id=message_id)[0]


def stop_conversation(agent: Agent, conversation: Conversation, *, caller: Caller) -> None:
    for run in _runs(agent, conversation, caller, status__in=Run.ACTIVE):
        cancel_run(run.pk, actor=caller, rehearsal=True)


def exchanges_of(
    agent: Agent, conversation: Conversation, caller: Caller, **only: object
) -> list[Exchange]:
    turns = rehearsed_turns(_runs(agent, conversation, caller, **only), caller)
    answers = [list(same) for _id, same in groupby(turns, key=lambda turn: turn.run.message_id)]
    return [Exchange(_question(sides[0].run), sides) for sides in answers]


def _question(run: Run) -> str:
    return min(run.blocks.all(), key=lambda block: block.pk).text


def _runs(agent: Agent, conversation: Conversation, caller: Caller, **only: object) -> list[Run]:
    runs = Run.objects.filter(
        session__user=caller.id,
        session__agent=agent,
        session__key__in=[conversation.session_key(draft=side) for side in (True, False)],
        session__rehearsal=True,
        parent=None,
        **only,
    )
    latest = runs.select_related("version").defer("draft", "version__content")
    return list(latest.order_by("-started_at", "version__number")[:RUNS_SHOWN])[::-1]
