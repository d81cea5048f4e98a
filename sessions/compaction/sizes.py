"""How large a history is, judged from the blocks in memory. Tokens are estimated from bytes."""

from collections.abc import Iterable

from sessions.engine.active import ActiveRun
from sessions.engine.blocks import summary_of
from sessions.engine.builtins import tools_to_offer
from sessions.engine.events import StoredBlock
from sessions.engine.images import images_of
from sessions.files.attaching import files_of
from sessions.models import Block

BYTES_PER_TOKEN = 3
"""About right for figures and for Chinese, and on the safe side for English prose."""
BYTES_PER_IMAGE = 1500 * BYTES_PER_TOKEN
BYTES_AROUND_A_MESSAGE = 15
MESSAGES = frozenset({Block.Kind.USER.value, Block.Kind.ASSISTANT.value, Block.Kind.TOOL.value})


def bytes_in(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def bytes_of(block: StoredBlock) -> int:
    size = BYTES_AROUND_A_MESSAGE + bytes_in(block.text)
    if not (data := block.data):
        return size
    size += BYTES_PER_IMAGE * len(images_of(data))
    if block.kind == Block.Kind.SUMMARY:
        return size + bytes_in(data["record"])
    texts = [note["brief"] for note in files_of(data)]
    texts += [said["text"] for said in data.get("earlier", ())]
    texts += [call["provider_id"] + call["name"] + call["arguments"] for call in calls_of(block)]
    if data.get("echo_reasoning") or "echo" in data:
        texts.append(data.get("reasoning", ""))
    return size + sum(map(bytes_in, texts))


def calls_of(block: StoredBlock) -> list[dict[str, str]]:
    return block.data.get("calls", []) if block.data else []


def total_bytes(blocks: Iterable[StoredBlock]) -> int:
    return sum(map(bytes_of, blocks))


def count_messages(blocks: Iterable[StoredBlock]) -> int:
    return sum(block.kind in MESSAGES for block in blocks)


def room_for_history(run: ActiveRun, tokens: float) -> int:
    """The bytes that are left of so many tokens beside the instructions, tools and summary."""
    tools, summary = tools_to_offer(run.agent, run.blocks), summary_of(run.blocks)
    taken = bytes_in(run.agent.system_prompt) + (len(tools) if tools else 0)
    room = tokens * BYTES_PER_TOKEN - taken - (bytes_of(summary) if summary else 0)
    # Where the instructions alone fill it, summarising at every step would gain nothing.
    return int(max(room, tokens * BYTES_PER_TOKEN / 10))
