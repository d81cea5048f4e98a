"""What the model is told about a batch: counts and totals, and the rows that went wrong."""

from collections import defaultdict
from collections.abc import Sequence

from config.core import exact_json
from config.core.stored_text import in_english
from config.core.text import cut_short
from sessions.approvals.totals import totals_of
from sessions.models import Batch, ToolCall

State = ToolCall.State

MAX_REASONS = 15
MAX_NUMBERS = 40
MAX_REASON_LENGTH = 300
RESULTS_SHOWN = 20


@in_english()  # Whoever ends the last row may read another language.
def summary_for_model(batch: Batch) -> str:
    rows = list(batch.rows.order_by("position"))
    by_standing = defaultdict(list)
    for row in rows:
        by_standing[row.standing].append(row)
    lines = [f"The batch of {len(rows)} calls of {batch.tool} has ended."]
    for standing, alike in by_standing.items():
        totals = "; ".join(
            f"{each.path} {each.net} {each.code}".strip() for each in totals_of(alike)
        )
        lines.append(f"{standing}: {len(alike)}" + (f" ({totals})" if totals else ""))
        if alike[0].state not in (State.SUCCEEDED, State.SIMULATED):
            lines += _reasons(alike)
        elif not alike[0].is_write:
            lines += _results(alike)
    lines += [f"Note: {note}" for note in batch.notes]
    lines.append("The user has a page with every row's outcome. Do not repeat any of these calls.")
    return "\n".join(lines)


def row_numbers(numbers: Sequence[int | None], limit: int = MAX_NUMBERS) -> str:
    more = f" and {len(numbers) - limit} more" if len(numbers) > limit else ""
    return f"Row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:limit]))}{more}"


def _words(row: ToolCall) -> str:
    """As JSON, so that a tool's or a person's text cannot pass for ours."""
    text = " ".join(filter(None, [row.explanation, row.released_result]))
    return exact_json.dumps(cut_short(text, MAX_REASON_LENGTH))


def _reasons(rows: list[ToolCall]) -> list[str]:
    numbers = defaultdict(list)
    for row in rows:
        numbers[_words(row)].append(row.row_number)
    reasons = list(numbers.items())
    lines = [f"  {row_numbers(alike)}: {words}" for words, alike in reasons[:MAX_REASONS]]
    if rest := [number for _words, alike in reasons[MAX_REASONS:] for number in alike]:
        lines.append(f"  {row_numbers(rest)}: other reasons")
    return lines


def _results(rows: list[ToolCall]) -> list[str]:
    lines = [f"  Row {row.row_number}: {_words(row)}" for row in rows[:RESULTS_SHOWN]]
    if len(rows) > RESULTS_SHOWN:
        lines.append(f"  The other {len(rows) - RESULTS_SHOWN} results are only on the page.")
    return lines
