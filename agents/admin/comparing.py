"""What `agents/diff.html` shows."""

from typing import Any

from django.utils.html import format_html

from agents.diff import Difference, differences, what_loosens
from agents.models import Agent
from agents.snapshot import Snapshot
from config.core.console.markup import change_badge
from config.core.console.word_diff import word_diff
from config.core.invisible import spell_out_invisible


def diff_context(old: Snapshot | None, new: Snapshot, agent: Agent | None = None) -> dict[str, Any]:
    """With no `old`, as at a first publish, there are loosenings but no differences."""
    return {
        "loosenings": [spell_out_invisible(each) for each in what_loosens(old, new, agent)],
        "differences": [_shown(each) for each in differences(old, new)] if old else None,
    }


def _shown(difference: Difference) -> dict[str, str]:
    before, after = difference.before, difference.after
    if before is None:
        body = spell_out_invisible(after or "")
    elif after is None:
        body = spell_out_invisible(before)
    elif difference.by_words:
        body = word_diff(before, after)
    else:
        values = map(spell_out_invisible, (before, after))
        body = format_html("<del>{}</del> → <ins>{}</ins>", *values)
    label, kind = spell_out_invisible(difference.label), change_badge(before, after)
    return {"section": difference.section, "label": label, "kind": kind, "body": body}
