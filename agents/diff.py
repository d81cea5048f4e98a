"""How one snapshot differs from another, in the words that the console uses."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from agents.behaviour_words import IN_WORDS, MASKED
from agents.loosening import loosenings
from agents.models import Agent, KnowledgeBinding
from agents.pages.words import page_changes
from agents.rules.caps import CapSpec
from agents.rules.rule import Rule, escalation_in_words
from agents.rules.sign_off import SignOff
from agents.rules.waits import wait_in_words
from agents.skills.pins import skill_changes
from agents.snapshot import KnowledgePin, Snapshot, ToolPin
from agents.subagents.pins import subagent_changes
from config.core import exact_json
from config.core.shapes import Frozen
from config.core.text import yes_or_no

_TEXTS = ("prompt", "standing_notes", "description", "starter_prompts")


@dataclass(frozen=True, slots=True)
class Difference:
    """`before` is None for what was added, and `after` for what was removed."""

    section: str
    label: str
    before: str | None
    after: str | None
    by_words: bool = False
    """Whether it is a text, to be compared word by word."""


def what_loosens(old: Snapshot | None, new: Snapshot, agent: Agent | None = None) -> list[str]:
    """Show these ahead of the differences."""
    found = loosenings(old, new, agent)
    if old and old.requires_review and not new.requires_review:
        found.append(_("A second person no longer has to review each version."))
    if old and old.plan_mode and not new.plan_mode:
        found.append(_("Plan mode is off: the agent no longer waits for its plan to be accepted."))
    if old and (bare := [str(MASKED[kind]) for kind in old.masking if kind not in new.masking]):
        found.append(_("No longer masked from the model: %s.") % ", ".join(bare))
    return found


def differences(old: Snapshot, new: Snapshot) -> list[Difference]:
    return [
        *_of_items(_("Approval rules"), old.approval_rules, new.approval_rules, _rule_in_words),
        *_of_items(_("Daily caps"), old.caps, new.caps, CapSpec.sentence),
        *_of_tools(old.tools, new.tools),
        *_of_items(_("Knowledge"), old.knowledge, new.knowledge, knowledge_in_words),
        *(Difference(_("Skills"), *each) for each in skill_changes(old.skills, new.skills)),
        *(
            Difference(_("Sub-agents"), *each, by_words=True)
            for each in subagent_changes(old.subagents, new.subagents)
        ),
        *(Difference(_("Page"), *each, by_words=True) for each in page_changes(old.page, new.page)),
        *_of_values(_("Wording"), _texts(old), _texts(new), by_words=True),
        *_of_values(_("Settings"), _settings(old), _settings(new)),
    ]


def definition_as_text(description: str, input_schema: object) -> str:
    return f"{description}\n\n{exact_json.dumps(input_schema, indent=2)}".lstrip("\n")


def _texts(snapshot: Snapshot) -> dict[str, object]:
    texts = {name: getattr(snapshot, name) for name in _TEXTS}
    return texts | {"starter_prompts": "\n".join(snapshot.starter_prompts)}


def _settings(snapshot: Snapshot) -> dict[str, object]:
    """All that has no section of its own, by the name of its column on the draft."""
    elsewhere = {
        *_TEXTS,
        "schema_version",
        "model",
        "tools",
        "approval_rules",
        "caps",
        "knowledge",
        "skills",
        "subagents",
        "page",
    }
    plain = {name: value for name, value in snapshot if name not in elsewhere}
    plain |= {name: in_words(plain[name]) for name, in_words in IN_WORDS.items()}
    model = dict(snapshot.model)
    return {"model": model.pop("name"), **model, **plain}


def _of_values(
    section: str, old: dict[str, object], new: dict[str, object], *, by_words: bool = False
) -> Iterator[Difference]:
    for name in old:
        before, after = _in_words(old[name]), _in_words(new[name])
        if before != after:
            column: Any = Agent._meta.get_field(name)
            label, is_text = str(capfirst(column.verbose_name)), by_words or "\n" in before + after
            yield Difference(section, label, before, after, is_text)


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return yes_or_no(value)
    if isinstance(value, dict):
        return exact_json.dumps(value, indent=2)
    return _("not set") if value is None else str(value)


def _of_tools(old: Sequence[ToolPin], new: Sequence[ToolPin]) -> Iterator[Difference]:
    section = _("Tools")
    before, after = ({pin.key: pin for pin in pins} for pins in (old, new))
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key), after.get(key)
        if was is None or now is None:
            yield Difference(section, key, _tool_in_words(was), _tool_in_words(now))
            continue
        if was.approval != now.approval:
            settings = _setting_in_words(was.approval), _setting_in_words(now.approval)
            yield Difference(section, _("%s, when no rule matches") % key, *settings)
        if _identity(was, "approval") != _identity(now, "approval"):
            texts = [definition_as_text(pin.description, pin.input_schema) for pin in (was, now)]
            yield Difference(section, _("%s, its definition") % key, texts[0], texts[1], True)


def _tool_in_words(pin: ToolPin | None) -> str | None:
    if pin is None:
        return None
    setting = _("When no rule matches: %s") % _setting_in_words(pin.approval)
    return f"{pin.description}\n{setting}".lstrip("\n")


def _setting_in_words(setting: SignOff | None) -> str:
    if setting is None:
        return _("By the tool's effect.")
    demand = setting.demand
    return f"{capfirst(demand.phrase())}.{escalation_in_words(demand)}{_expiry(setting)}"


def knowledge_in_words(pin: KnowledgePin) -> str:
    parts = {"base": pin.name, "use": KnowledgeBinding.Use(pin.use).label, "count": pin.passages}
    return _("%(base)s. %(use)s, up to %(count)d at a time.") % parts


def _rule_in_words(rule: Rule) -> str:
    reason = " " + _("Reason: “%s”") % rule.reason if rule.reason else ""
    return f"{rule.sentence()}{_expiry(rule)}{reason}"


def _expiry(sign_off: SignOff) -> str:
    if not sign_off.mode.needs_a_person:
        return ""
    return " " + _("A request expires after %s.") % wait_in_words(sign_off.expires_in_minutes)


def _of_items(
    section: str, old: Sequence[Frozen], new: Sequence[Frozen], in_words: Callable[[Any], str]
) -> Iterator[Difference]:
    """Rules and caps have no names, so an edited one is one removed and one added."""
    items = {_identity(item): item for item in (*old, *new)}
    before, after = ([_identity(item) for item in side] for side in (old, new))
    for identity in (Counter(before) - Counter(after)).elements():
        yield Difference(section, "", in_words(items[identity]), None)
    for identity in (Counter(after) - Counter(before)).elements():
        yield Difference(section, "", None, in_words(items[identity]))
    if before != after and sorted(before) == sorted(after):
        lists = ["\n".join(map(in_words, side)) for side in (old, new)]
        yield Difference(section, _("Only their order"), lists[0], lists[1])


def _identity(item: Frozen, *without: str) -> bytes:
    # As JSON, because Python takes true and 1 for the same value.
    return exact_json.canonical(item.model_dump(exclude=set(without)))
