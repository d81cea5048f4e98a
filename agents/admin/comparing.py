"""What `agents/diff.html` shows."""

from typing import Any

from django.utils.html import format_html
from django.utils.translation import gettext as _

from agents.diff import Difference, differences, what_loosens
from agents.models import Agent
from agents.snapshot import Snapshot
from config.core.console.markup import badge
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
        kind, body = badge(_("Added"), "good"), spell_out_invisible(after or "")
    elif after is None:
        kind, body = badge(_("Removed"), "bad"), spell_out_invisible(before)
    elif difference.by_words:
        kind, body = badge(_("Changed")), word_diff(before, after)
    else:
        values = map(spell_out_invisible, (before, after))
        kind, body = badge(_("Changed")), format_html("<del>{}</del> → <ins>{}</ins>", *values)
    label = spell_out_invisible(difference.label)
    return {"section": difference.section, "label": label, "kind": kind, "body": body}
