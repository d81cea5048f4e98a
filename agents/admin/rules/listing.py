"""Rules as the rows of `agents/rules/list.html`."""

from typing import Any

from django.db.models import QuerySet

from agents.checks import Headcounts, rule_problems
from agents.rules.sign_off import Mode
from agents.rules.waits import wait_in_words
from config.core.console.base import page_of
from config.core.console.markup import Tone, badge

_TONES: dict[Mode, Tone] = {Mode.NONE: "good", Mode.DENY: "bad"}


def mode_badge(mode: Mode) -> str:
    return badge(mode.label, _TONES.get(mode, "warn"))


def rule_rows(rows: QuerySet[Any]) -> list[dict[str, Any]]:
    headcounts, named = Headcounts(), ("tool__server", "approvers", "escalate_to")
    return [_row(row, headcounts) for row in rows.select_related(*named)]


def _row(row: Any, headcounts: Headcounts) -> dict[str, Any]:
    rule = row.as_rule()
    return {
        "rule": rule,
        "mode": mode_badge(rule.mode),
        "expiry": wait_in_words(rule.expires_in_minutes) if rule.mode.needs_a_person else "",
        "problems": list(rule_problems(rule, row.tool.input_schema, headcounts)),
        "path": page_of(row),
    }
