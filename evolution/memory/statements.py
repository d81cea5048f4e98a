"""What a user has said and decided in a session. Nothing else reaches the extraction."""

from dataclasses import dataclass
from datetime import datetime

from agents.compiled import compiled_version
from evolution.memory.queueing import collects
from evolution.models import MemoryExtraction
from sessions.models import Block, Run, Signature
from sessions.triggers.messages import is_from_trigger

MAX_OF_EACH_KIND = 20
MAX_LENGTH = 2000


@dataclass(frozen=True, slots=True)
class Statement:
    kind: str
    text: str
    message_id: str
    said_at: datetime


@dataclass(frozen=True, slots=True)
class News:
    statements: list[Statement]
    last_block: int
    last_signature: int
    has_more: bool


def news_for(job: MemoryExtraction, *, after: datetime | None) -> News:
    messages = Block.objects.filter(session=job.pk, kind=Block.Kind.USER, pk__gt=job.last_block)
    decisions = Signature.objects.filter(
        call__run__session=job.pk, user=job.session.user_id, pk__gt=job.last_signature
    )
    blocks = list(messages.select_related("run__version").order_by("pk")[:MAX_OF_EACH_KIND])
    signed = list(decisions.select_related("call__run__version").order_by("pk")[:MAX_OF_EACH_KIND])
    statements = [
        Statement("message", block.text[:MAX_LENGTH], block.message_id, block.created_at)
        for block in blocks
        if _was_collecting(block.run) and not is_from_trigger(block.text)
    ]
    # Not the call's arguments: a model wrote those, perhaps from a document.
    statements += [
        Statement(
            f"their reason for {'approving' if each.approves else 'rejecting'} {each.call.tool}",
            each.reason[:MAX_LENGTH],
            each.call.run.message_id,
            each.signed_at,
        )
        for each in signed
        if _was_collecting(each.call.run)
    ]
    usable = [s for s in statements if s.text.strip() and (after is None or s.said_at > after)]
    return News(
        statements=sorted(usable, key=lambda statement: statement.said_at),
        last_block=blocks[-1].pk if blocks else job.last_block,
        last_signature=signed[-1].pk if signed else job.last_signature,
        has_more=MAX_OF_EACH_KIND in (len(blocks), len(signed)),
    )


def _was_collecting(run: Run) -> bool:
    """What was said to a version without memory is not collected by a later one."""
    assert run.version_key
    return collects(compiled_version(run.version_key).snapshot.memory)
