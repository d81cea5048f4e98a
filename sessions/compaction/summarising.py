"""Having the run's model write a summary, in pieces if the history is larger than its window."""

import asyncio
import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from agents.llm.assembly import WHOLE
from agents.llm.failures import says_too_long
from agents.llm.summaries import summary_messages
from agents.llm.wire import Message, ModelRequest
from config.core.database import in_database
from sessions.compaction.sizes import BYTES_PER_TOKEN, bytes_in
from sessions.engine.active import ActiveRun
from sessions.engine.asking import NoModelAnswered, ask_route, failure_of, insert_trace_step
from sessions.engine.context import build_messages, quoted
from sessions.engine.events import StoredBlock
from sessions.middleware.conversation import masker_of
from sessions.middleware.masking import PLACEHOLDER, Masker
from sessions.models import Block, TraceStep

ASSUMED_WINDOW = 64_000
LARGEST_PIECE_BYTES = 400_000
SMALLEST_PIECE_BYTES = 1000
MAX_WORDS = 600
LEAST_OUTPUT_TOKENS = 4096

_MASKED_NUMBER = re.compile(rf"(?i:account |ssn )?({PLACEHOLDER.pattern})")


def window_of(run: ActiveRun) -> int:
    return run.model.context_window or ASSUMED_WINDOW


async def summarise(run: ActiveRun, old: Sequence[StoredBlock]) -> str:
    """Raises NoModelAnswered, also for a summary that is empty or cut off."""
    masker = await masker_of(run)
    # Masked whole, because a number that is split between pieces would not be recognised.
    rest = await asyncio.to_thread(lambda: masker.mask(transcript(old)).encode(errors="replace"))
    room = min(window_of(run) * BYTES_PER_TOKEN * 2 // 3, LARGEST_PIECE_BYTES)
    summary = ""
    while rest:
        piece = _first_piece(rest, max(room - bytes_in(summary), SMALLEST_PIECE_BYTES))
        try:
            summary = await _ask(run, summary, piece.decode())
        except NoModelAnswered as failure:
            if not says_too_long(str(failure)) or len(piece) <= SMALLEST_PIECE_BYTES:
                raise
            room = bytes_in(summary) + len(piece) // 2
        else:
            rest = rest[len(piece) :]
    return _MASKED_NUMBER.sub(lambda match: _unmasked(masker, match[0], match[1]), summary)


def _unmasked(masker: Masker, written: str, placeholder: str) -> str:
    """Some numbers are recognised only by the word before them, which a summary may have lost."""
    number = masker.unmask(placeholder)
    if "-ACCOUNT-" in placeholder:
        return f"account {number}"
    is_bare_ssn = "-ID-" in placeholder and re.fullmatch(r"(?:\d ?){9}", number)
    return f"SSN {number}" if is_bare_ssn else masker.unmask(written)


def transcript(old: Sequence[StoredBlock]) -> str:
    """What the agent's model was shown, as text: a request with tool calls would need tools."""
    messages = build_messages("", old)[1:]
    parts = []
    if old[0].kind == Block.Kind.SUMMARY:
        parts.append(f"Summary of what came before:\n{quoted(_text_of(messages[0]))}")
        messages = messages[2:]
    called: dict[str, str] = {}
    for message in messages:
        if text := _text_of(message):
            is_result = message["role"] == "tool"
            label = f"Result of {called[message['tool_call_id']]}" if is_result else message["role"]
            parts.append(f"{label[0].upper()}{label[1:]}:\n{quoted(text)}")
        for call in message.get("tool_calls", ()):
            called[call["id"]] = name = call["function"]["name"]
            parts.append(f"Assistant calls {name}:\n{quoted(call['function']['arguments'])}")
    return "\n".join(parts)


def _text_of(message: Message) -> str:
    content = message["content"] or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def _first_piece(text: bytes, size: int) -> bytes:
    """It ends with a line if it can, or else with a word or at least a whole character."""
    if len(text) <= size:
        return text
    for separator in (b"\n", b" ", b","):
        if (end := text.rfind(separator, size // 2, size)) > 0:
            return text[: end + 1]
    return text[:size].decode(errors="ignore").encode()


async def _ask(run: ActiveRun, so_far: str, piece: str) -> str:
    choice, window = run.agent.snapshot.model, window_of(run)
    max_tokens = min(max(choice.max_tokens, LEAST_OUTPUT_TOKENS), window // 4)
    request = ModelRequest(
        summary_messages(so_far, piece, min(MAX_WORDS, window // 20)),
        None,
        choice.model_copy(update={"max_tokens": max_tokens}),
    )
    answer, model, trace = await ask_route(
        run, lambda _model: request, lambda _reasoning, _text: None, holds_text=True
    )
    is_whole = answer.finish_reason in WHOLE
    trace.kind, trace.succeeded = TraceStep.Kind.SUMMARY, is_whole and bool(answer.text.strip())
    await in_database(insert_trace_step, trace)
    if not trace.succeeded:
        why = _("its summary was empty") if is_whole else _("its summary was cut off")
        raise NoModelAnswered(failure_of(model, why), choice.name, leave_out=False)
    return answer.text.strip()
