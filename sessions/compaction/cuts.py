"""Where a history may be cut, and where it is. A cut is an index: what is before it is summarised.

These take the blocks that the model is shown, without the summary.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from agents.behaviour import Compaction
from sessions.compaction.sizes import MESSAGES, bytes_of, calls_of
from sessions.engine.events import StoredBlock
from sessions.models import Block

Kind = Block.Kind
Blocks = Sequence[StoredBlock]


def possible_cuts(blocks: Blocks, *, by_last_run: bool = False) -> list[int]:
    """Between runs, and between the tool turns of a completed run.

    A last run that is not complete may be waiting for a person, or be continued. Only the run
    itself cuts into it, when all its calls have their results.
    """
    starts = [at for at, block in enumerate(blocks) if block.kind == Kind.USER]
    cuts = set(starts[1:])
    for start, end in pairwise([*starts, len(blocks)]):
        answers = [at for at in range(start, end) if blocks[at].kind == Kind.ASSISTANT]
        is_complete = bool(answers) and not calls_of(blocks[answers[-1]])
        if is_complete or (answers and by_last_run and end == len(blocks)):
            cuts.update(answers[1:], [end])
    return sorted(cuts.difference(_inside_tool_turns(blocks)))


def _inside_tool_turns(blocks: Blocks) -> Iterator[int]:
    called_at = {call["id"]: at for at, block in enumerate(blocks) for call in calls_of(block)}
    for at, block in enumerate(blocks):
        if block.kind == Kind.TOOL:
            yield from range(called_at.get(block.data["call"], at) + 1, at + 1)


def begun_request(blocks: Blocks, cut: int) -> StoredBlock | None:
    """The user's message of the run that the cut goes through, if it goes through one."""
    if cut < len(blocks) and blocks[cut].kind == Kind.USER:
        return None
    last = next(b for b in reversed(blocks[:cut]) if b.kind in (Kind.USER, Kind.ASSISTANT))
    if last.kind == Kind.ASSISTANT and not calls_of(last):
        return None
    return next(block for block in reversed(blocks[:cut]) if block.kind == Kind.USER)


def choose_cut(
    blocks: Blocks, settings: Compaction, room: int, *, by_last_run: bool = False
) -> int | None:
    """Keep whole runs that hold `keep_messages`, or less if the next compaction would be near."""
    cuts = possible_cuts(blocks, by_last_run=by_last_run)
    messages_from = _sums_from([block.kind in MESSAGES for block in blocks])
    bytes_from = _sums_from([bytes_of(block) for block in blocks])
    between_runs = [cut for cut in cuts if not begun_request(blocks, cut)]
    first = max((c for c in between_runs if messages_from[c] >= settings.keep_messages), default=0)
    most = (settings.keep_messages + settings.max_messages) // 2
    for cut in cuts:
        has_few = by_last_run or messages_from[cut] <= most
        if cut >= first and has_few and bytes_from[cut] <= room // 2:
            return cut
    return cuts[-1] if cuts else None


def _sums_from(values: Sequence[int]) -> list[int]:
    return list(accumulate(reversed(values), initial=0))[::-1]
