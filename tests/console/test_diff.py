from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.behaviour import Compaction, Memory, MemoryField
from agents.diff import differences
from agents.pages.components import Text
from agents.rules.caps import CapSpec
from agents.rules.rule import Rule
from agents.rules.sign_off import SignOff
from agents.snapshot import KnowledgePin, ModelChoice, SkillPin, Snapshot, SubagentPin, ToolPin
from config.core.console.word_diff import changed_words, word_diff

SIGN_OFF = {"mode": "before", "approvers": "treasury", "escalate_to": "board"}
RULE = Rule(tool="ledger.pay", when=[{"field": "urgent", "op": "eq", "value": 1}], **SIGN_OFF)
CAP = CapSpec(tool="ledger.pay", field="lines[].amount", per_day=500)
PIN = ToolPin(
    server="ledger", name="pay", description="Pays.", input_schema={}, approval=SignOff(**SIGN_OFF)
)
MODEL = ModelChoice(name="main", max_tokens=100)
SUBAGENT = SubagentPin(name="payer", description="Pays.", agent="payer", tools=("ledger.pay",))
BASE = Snapshot(
    name="Payments",
    prompt="Pay.",
    model=MODEL,
    max_steps=5,
    timeout_seconds=60,
    tools=[PIN],
    approval_rules=[RULE],
    caps=[CAP],
    subagents=[SUBAGENT],
)

PLACES = {
    Snapshot: (BASE, lambda whole: dict(whole)),
    ModelChoice: (MODEL, lambda model: {"model": model}),
    ToolPin: (PIN, lambda pin: {"tools": (pin,)}),
    SignOff: (PIN.approval, lambda s: {"tools": (PIN.model_copy(update={"approval": s}),)}),
    Rule: (RULE, lambda rule: {"approval_rules": (rule,)}),
    CapSpec: (CAP, lambda cap: {"caps": (cap,)}),
    SubagentPin: (SUBAGENT, lambda pin: {"subagents": (pin,)}),
    Compaction: (BASE.compaction, lambda compaction: {"compaction": compaction}),
    Memory: (BASE.memory, lambda memory: {"memory": memory}),
}
OTHER_VALUES = {
    **dict.fromkeys(("name", "description", "prompt", "standing_notes", "reason"), "other"),
    **dict.fromkeys(("server", "tool", "field", "approvers", "escalate_to"), "other"),
    **dict.fromkeys(("max_steps", "timeout_seconds", "max_tokens", "quorum"), 7),
    **dict.fromkeys(("expires_in_minutes", "escalate_after_minutes"), 77),
    **dict.fromkeys(("temperature", "top_p", "per_day"), Decimal(0)),
    **dict.fromkeys(("tools", "approval_rules", "caps", "when"), ()),
    "starter_prompts": ("What is due?",),
    "model": ModelChoice(name="other", max_tokens=100),
    "requires_review": True,
    "calculator": True,
    "knowledge": (KnowledgePin(name="policies"),),
    "skills": (SkillPin(source="team", name="close", version=1, digest="0", description="Close."),),
    **{name: {"type": "object"} for name in ("input_schema", "output_schema")},
    **dict.fromkeys(("version", "max_messages", "keep_messages", "idle_minutes"), 17),
    "agent": "other",
    "subagents": (),
    "compaction": Compaction(enabled=False),
    "window_share": Decimal("0.5"),
    "max_bytes": 7000,
    "memory": Memory(enabled=True),
    "fields": (MemoryField(name="tone", description="How to address them."),),
    "collect": "when_idle",
    "plan_mode": True,
    "masking": ("card",),
    "middleware": ("logging",),
    "page": (Text(name="hello", text="Hello"),),
    "approval": None,
    "mode": SignOff(mode="after").mode,
}


@pytest.mark.parametrize(
    ("shape", "field"),
    [(shape, name) for shape in PLACES for name in shape.model_fields if name != "schema_version"],
)
def test_a_change_of_any_field_of_a_snapshot_shows_in_the_diff(db, shape, field):
    part, placed = PLACES[shape]
    other = not part.enabled if field == "enabled" else OTHER_VALUES[field]
    changed = BASE.model_copy(update=placed(part.model_copy(update={field: other})))

    found = differences(BASE, changed)

    before = [(each.label, each.before) for each in found if each.before]
    assert before != [(each.label, each.after) for each in found if each.after]
    assert differences(changed, changed) == []


def test_rules_and_caps_are_compared_by_item():
    yes = Rule(tool="ledger.pay", when=[{"field": "urgent", "op": "eq", "value": True}], **SIGN_OFF)
    deny = Rule(tool="ledger.pay", mode="deny")
    old = BASE.model_copy(update={"approval_rules": (deny, RULE)})
    new = BASE.model_copy(update={"approval_rules": (yes, deny), "caps": ()})

    gone, added, cap = differences(old, new)

    assert "urgent is 1," in gone.before
    assert "urgent is yes," in added.after
    assert cap.before == "The lines.amount of ledger.pay may add up to 500 a day."
    (order,) = differences(old, old.model_copy(update={"approval_rules": (RULE, deny)}))
    assert order.label == "Only their order"


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (
            "Pay up to 1,000.50 a day.",
            "Pay up to 9,000.50 a day.",
            "<del>1,000.50</del><ins>9,000.50",
        ),
        ("付款前必须核对发票。", "付款前不必核对发票。", "付款前<ins>不</ins>必<del>须</del>核对"),
        ("Pay Acme", "Pay Ac\u200bme\U000e0041", "<ins>Ac⟨U+200B⟩me⟨U+E0041⟩</ins>"),
        ("a b", "a\nb", "<ins>↵\n</ins>"),
        ("<b> x", "<b> <script>", "&lt;b&gt; <del>x</del><ins>&lt;script&gt;</ins>"),
    ],
)
def test_texts_are_compared_by_words(old, new, shown):
    assert shown in word_diff(old, new)


def spelled(pieces):
    return tuple("".join(text for kind, text in pieces if kind != no) for no in ("ins", "del"))


@given(*[st.text("ab 1,.\n。款")] * 2, st.integers(0, 300))
def test_the_pieces_spell_both_texts_whatever_the_budget(old, new, steps):
    assert spelled(changed_words(old, new, max_steps=steps)) == (old, new)


def test_scattered_edits_of_the_longest_prompt_are_each_found_and_the_rest_is_folded():
    old = "".join(f"Supplier {number} is paid within 30 days.\n" for number in range(5000))
    new = old.replace("00 is paid within 30", "00 is paid within 60")

    assert [text for kind, text in changed_words(old, new) if kind == "ins"] == ["60"] * 49
    assert len(word_diff(old, new)) < len(old) / 5


@pytest.mark.parametrize("unit", ["付款", "a ", "a.\n"])
def test_repetition_that_would_take_hours_to_match_is_shown_as_replaced(unit):
    middle = unit * (200_000 // len(unit))
    old, new = f"x{middle}x", f"y{middle[len(unit) :]}y"

    pieces = changed_words(old, new)

    assert spelled(pieces) == (old, new)
    assert len(pieces) <= 3
