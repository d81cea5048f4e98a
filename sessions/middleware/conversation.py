"""The masker of a run. It knows the numbers of the whole conversation, not only of one request.

A short number is recognised by its label, which may by now be archived or in another agent's
session.
"""

import asyncio
import uuid

from django.db.models import Q

from agents.snapshot import Snapshot
from config.core.database import in_database
from sessions.engine.active import ActiveRun
from sessions.files.attaching import files_of
from sessions.middleware.masking import Masker, masker_for
from sessions.models import Block, Run

PUT_BACK = "put_back"
"""In a step's data: the kind of each number that it repeats and that only a label gives away."""


async def masker_of(run: ActiveRun, *, before_block: int | None = None) -> Masker:
    masker = masker_for(run.agent.snapshot, run.session_id)
    if run.agent.snapshot.masking:
        blocks = await in_database(_blocks_of_conversation, run, before_block)
        await asyncio.to_thread(_learn, masker, run.agent.system_prompt, blocks)
    return masker


def masker_of_session(snapshot: Snapshot, session_id: uuid.UUID) -> Masker:
    """The same for a job, which may block."""
    masker = masker_for(snapshot, session_id)
    if snapshot.masking:
        _learn(masker, snapshot.prompt, _blocks_under(session_id))
    return masker


def _blocks_of_conversation(run: ActiveRun, before_block: int | None) -> list[Block]:
    root = Run.objects.get(pk=run.root_id).session_id if run.root_id else run.session_id
    return _blocks_under(root, before_block)


def _blocks_under(root: uuid.UUID, before_block: int | None = None) -> list[Block]:
    below = Run.objects.filter(root__session=root).values_list("session", flat=True)
    blocks = Block.objects.filter(Q(pk__lt=before_block) if before_block else Q())
    return list(blocks.filter(session__in=[root, *below]).order_by("pk").only("text", "data"))


def _learn(masker: Masker, prompt: str, blocks: list[Block]) -> None:
    masker.learn(prompt)
    for block in blocks:
        data = block.data or {}
        for number, kind in data.get(PUT_BACK, {}).items():
            masker.know(number, kind)
        earlier = [said["text"] for said in data.get("earlier", ())]
        for text in (*earlier, block.text, *(note["brief"] for note in files_of(data))):
            masker.learn(text)
