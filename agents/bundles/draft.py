"""Making an agent's draft equal to a bundle, with as few writes as that takes."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from agents.behaviour import Behaviour
from agents.bundles.changes import Changes, describe
from agents.bundles.reading import Bundle
from agents.bundles.servers import WantedTools
from agents.bundles.shapes import EVERYONE, PLAIN_DRAFT_KEYS, Audience
from agents.models import Agent, ApprovalRule, Cap, LanguageModel, ToolBinding
from agents.rules.sign_off import Mode, SignOff
from config.core import exact_json
from config.core.shapes import Frozen
from config.core.text import tidy
from mcp_servers.models import Tool


def import_settings(agent: Agent, bundle: Bundle, model: LanguageModel, changes: Changes) -> None:
    settings, audience = bundle.settings, bundle.settings.audience
    texts = {
        "prompt": bundle.prompt,
        "standing_notes": bundle.standing_notes,
        "starter_prompts": "\n".join(settings.starter_prompts),
    }
    values = {
        **settings.model_dump(include=PLAIN_DRAFT_KEYS),
        **Behaviour.of(settings).stated(),
        **{name: text for name, text in texts.items() if text != tidy(getattr(agent, name))},
        "model": model,
        "temperature": _float(settings.model.temperature),
        "top_p": _float(settings.model.top_p),
        "max_tokens": settings.model.max_tokens,
    }
    place, is_new = bundle.place / "audience", not agent.pk
    values |= _owner_group(agent, bundle, changes)
    now = audience_of(agent)
    if audience is None or audience == now:
        changes.save(agent, values)
        return
    if not is_new:
        changes.require_update_live(place, _phrase(now), _phrase(audience))
    changes.save(agent, values | {"open_to_everyone": EVERYONE in audience})
    groups = (changes.group(name, place) for name in sorted(audience - {EVERYONE}))
    agent.audience_groups.set(filter(None, groups))
    parts = {"agent": describe(agent), "audience": _phrase(audience)}
    changes.made.append(_("Set the audience of %(agent)s: %(audience)s") % parts)


def _owner_group(agent: Agent, bundle: Bundle, changes: Changes) -> dict[str, Any]:
    wanted, place = bundle.settings.owner_group, bundle.place / "owner_group"
    now = agent.owner_group.name if agent.owner_group else ""
    if wanted in (None, now):
        return {}
    if agent.pk:
        changes.require_update_live(place, now, wanted)
    return {"owner_group": changes.group(wanted, place)}


def _float(number: Decimal | None) -> float | None:
    return None if number is None else float(number)


def audience_of(agent: Agent) -> Audience:
    if agent.open_to_everyone:
        return frozenset([EVERYONE])
    names = agent.audience_groups.values_list("name", flat=True) if agent.pk else ()
    # A group that happens to be called "everyone" is not everyone.
    return frozenset(f"[{name}]" if name == EVERYONE else name for name in names)


def _phrase(audience: Audience) -> str:
    return ", ".join(sorted(audience)) or _("only its editors")


def import_bindings(agent: Agent, tools: WantedTools, changes: Changes) -> None:
    rows = {row.tool_id: row for row in agent.tool_bindings.all()}
    for tool, entry, place in tools:
        sign_off = entry.approval or SignOff(mode=Mode.NONE)
        values = changes.sign_off_columns(sign_off, place / "approval")
        if entry.approval is None:
            values["mode"] = ""  # By the tool's effect.
        row = rows.pop(tool.pk, None) or ToolBinding(agent=agent, tool=tool)
        changes.save(row, values)
    for row in rows.values():
        changes.delete(row)


def import_rules(agent: Agent, bundle: Bundle, tools: dict[str, Tool], changes: Changes) -> None:
    wanted = []
    for index, rule in enumerate(bundle.settings.approval_rules):
        if rule.tool in tools:
            place = bundle.place / "approval_rules" / index
            conditions = [condition.model_dump() for condition in rule.when]
            values = {"tool": tools[rule.tool], "conditions": conditions, "reason": rule.reason}
            wanted.append((rule, values | changes.sign_off_columns(rule, place)))
    rows = [(row.as_rule(), row) for row in agent.approval_rules.all()]
    _reconcile(rows, wanted, lambda: ApprovalRule(agent=agent), changes)


def import_caps(agent: Agent, bundle: Bundle, tools: dict[str, Tool], changes: Changes) -> None:
    wanted = [
        (cap, {"tool": tools[cap.tool], "field": cap.field, "per_day": cap.per_day})
        for cap in bundle.settings.caps
        if cap.tool in tools
    ]
    rows = [(row.as_spec(), row) for row in agent.caps.all()]
    _reconcile(rows, wanted, lambda: Cap(agent=agent), changes)


def _reconcile(
    rows: Iterable[tuple[Frozen, Any]],
    wanted: Iterable[tuple[Frozen, dict[str, Any]]],
    new_row: Callable[[], Any],
    changes: Changes,
) -> None:
    """Rules and caps have no names. Equal ones stay, and the rest are paired up by their tool."""
    spare = {row: exact_json.canonical(shape.model_dump()) for shape, row in rows}
    stored, wanted = dict(spare), list(wanted)
    chosen: list[Any] = []
    for shape, _values in wanted:
        content = exact_json.canonical(shape.model_dump())
        chosen.append(next((row for row in spare if spare[row] == content), None))
        spare.pop(chosen[-1], None)
    for index, (_shape, values) in enumerate(wanted):
        if chosen[index] is None:
            chosen[index] = next((row for row in spare if row.tool_id == values["tool"].pk), None)
            spare.pop(chosen[index], None)
    # A draft lists them oldest first, so the rows that stay are filled in the bundle's order.
    kept = (row for row in stored if row in chosen)
    for shape, values in wanted:
        row = next(kept, None)
        if stored.get(row) != exact_json.canonical(shape.model_dump()):
            changes.save(row or new_row(), values)
    for row in spare:
        changes.delete(row)
