"""What a summary takes over from old blocks without asking a model. All of it is bounded.

Never `call` or `cases`: they say what the model can see, and it no longer sees those.
"""

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Q

from agents.skills.pins import LOAD_SKILL
from config.core import exact_json
from sessions.compaction.sizes import bytes_in, calls_of
from sessions.engine import leases
from sessions.engine.events import StoredBlock
from sessions.engine.long_results import LONG_RESULT, READ_ON
from sessions.engine.steps import made_up_provider_id
from sessions.files.attaching import Note, files_in
from sessions.files.result_tables import EARLIER_TABLES, result_tables_in
from sessions.models import Block, Run, ToolCall, UserFile

MAX_WRITES = 50
MAX_BYTES_OF_WRITES = 12_000
MAX_RESULTS = 30
MAX_IMAGES = 3
MAX_PROVIDER_IDS = 100


def carried_over(
    session_id: uuid.UUID, old: Sequence[StoredBlock], room_for_writes: int
) -> dict[str, Any]:
    """The data of a summary of these blocks, which begin with the last summary if there is one."""
    earlier = old[0].data if old[0].kind == Block.Kind.SUMMARY else {}
    calls = [
        call for block in old if block.kind == Block.Kind.ASSISTANT for call in calls_of(block)
    ]
    notes = [block.data for block in old if block.data]
    # Those of the last summary, and of turns that were replaced.
    listed = [call_id for note in notes for call_id in note.get("writes", ())]
    writes = _writes(session_id, listed, [call["id"] for call in calls])
    lines = listed_writes(writes, room_for_writes)
    unlisted = len(writes) - len(lines)
    long_results = [n["call"] for n in notes if "call" in n and LONG_RESULT in n.get("marks", ())]
    skills = [
        exact_json.loads(c["arguments"]).get("name") for c in calls if c["tool"] == LOAD_SKILL
    ]
    theirs = [c for c in calls if c["provider_id"] != made_up_provider_id(uuid.UUID(c["id"]))]
    provider_ids = [{"provider_id": c["provider_id"]} for c in [*earlier.get("calls", ()), *theirs]]
    data = {
        "marks": sorted({mark for note in notes for mark in note.get("marks", ())}),
        "files": _files(files_in(notes)),
        EARLIER_TABLES: dict(list(result_tables_in(notes).items())[-MAX_RESULTS:]),
        "long_results": _newest([*earlier.get("long_results", ()), *long_results]),
        "skills": _newest([*earlier.get("skills", ()), *(str(name)[:64] for name in skills)]),
        "calls": provider_ids[-MAX_PROVIDER_IDS:],
        "writes": [str(call.pk) for call in writes[unlisted:]],
        "unlisted_writes": earlier.get("unlisted_writes", 0) + unlisted,
    }
    return {**data, "record": "\n".join(_record(data, lines))}


def listed_writes(writes: Sequence[ToolCall], room: int) -> list[str]:
    """A line for each of the newest that fit."""
    return _newest_that_fit([_describe(call) for call in writes[-MAX_WRITES:]], room)


def _newest(values: list[str]) -> list[str]:
    return list(dict.fromkeys(values))[-MAX_RESULTS:]


def _files(notes: list[Note]) -> list[Note]:
    """A conversation has a limited number of files, but any number of images."""
    once = {note["id"]: {**note, "brief": ""} for note in notes}.values()
    images = [note for note in once if note["kind"] == UserFile.Kind.IMAGE]
    return [note for note in once if note["kind"] != UserFile.Kind.IMAGE] + images[-MAX_IMAGES:]


def _writes(session_id: uuid.UUID, listed: list[str], call_ids: list[str]) -> list[ToolCall]:
    """As they stand now, sub-agents' included. A batch stands for its rows."""
    if not listed and not call_ids:
        return []
    its_runs = Block.objects.filter(session=session_id, archived_by=None).values("run")
    children = Run.objects.filter(parent__in=its_runs, message_id__in=call_ids)
    below = [
        run_id
        for child in children.values_list("pk", flat=True)
        for run_id in leases.with_descendants(child)
    ]
    calls = ToolCall.objects.filter(
        Q(pk__in=[*listed, *call_ids]) | Q(run__in=below),
        Q(is_write=True) | Q(started_batch__isnull=False),
        batch=None,
    )
    return list(calls.exclude(state=ToolCall.State.RETURNED).order_by("created_at", "position"))


def _describe(call: ToolCall) -> str:
    # Each value is shortened by itself, so that a long memo cannot push the amount out.
    values = [f"{name}={_short(exact_json.dumps(v), 120)}" for name, v in call.arguments.items()]
    said = _short(" ".join(filter(None, [call.explanation, call.released_result])), 300)
    return (
        f"- {call.created_at:%Y-%m-%d} {call.tool}({_short(', '.join(values), 600)}), "
        f"call {call.pk}: {call.state}. {said}"
    ).strip()


def _short(text: str, length: int) -> str:
    """Never ends inside a number: half an amount misleads, and half a card number is not masked."""
    text = " ".join(text.split())
    return text if len(text) <= length else re.sub(r"[\dA-Z .,-]+$", "", text[:length]) + "…"


def _newest_that_fit(lines: list[str], room: int) -> list[str]:
    while len(lines) > 1 and sum(map(bytes_in, lines)) > room:
        lines = lines[1:]
    return lines


def _record(data: dict[str, Any], writes: list[str]) -> Iterator[str]:
    if writes:
        yield "Writes and how they ended, from the platform's own record:"
        if count := data["unlisted_writes"]:
            yield f"- {count} earlier ones are not listed."
        yield from writes
    for note in data["files"]:
        if note["kind"] != UserFile.Kind.IMAGE:
            tables = ", ".join(name for name, _digest in note["tables"])
            use = f"query_tables has its tables: {tables}" if tables else "read_file reads it"
            yield f"Attached file {exact_json.dumps(note['name'])}: {use}."
    if tables := ", ".join(note["name"] for note in data[EARLIER_TABLES].values()):
        yield f"Tables of earlier results, for query_tables: {tables}."
    if calls := ", ".join(data["long_results"]):
        yield f"Calls with long results, for {READ_ON}: {calls}."
    if skills := data["skills"]:
        yield f"Skills that were loaded, to load again before use: {exact_json.dumps(skills)}."
