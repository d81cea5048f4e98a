from decimal import Decimal

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agents.gate import History
from agents.rules.sign_off import Mode
from mcp_servers.models import Effect
from tests.support.gate import gate
from tests.support.rule_strategies import arguments, json_values, rule_lists, rules, tool_settings

seeded = settings(derandomize=True, database=None, max_examples=300, deadline=None)
effects = st.sampled_from(Effect)


@seeded
@given(arguments, rule_lists, rule_lists, tool_settings, effects, rules)
def test_a_catalogue_rule_never_loosens(call, own, floors, setting, effect, added):
    before = gate(call, *own, setting=setting, effect=effect, catalogue_rules=floors)
    after = gate(call, *own, setting=setting, effect=effect, catalogue_rules=[*floors, added])

    assert after.demand.covers(before.demand)


@seeded
@given(arguments, rule_lists, rule_lists, tool_settings, effects, rules)
def test_a_tightening_rule_never_loosens(call, own, floors, setting, effect, added):
    """A rule tightens if it demands at least what the tool would get without rules."""
    assume(added.demand.covers(gate({}, setting=setting, effect=effect).demand))
    facts = {"setting": setting, "effect": effect, "catalogue_rules": floors}

    assert gate(call, *own, added, **facts).demand.covers(gate(call, *own, **facts).demand)


@seeded
@given(arguments, rule_lists, tool_settings, effects)
def test_the_order_of_rules_does_not_matter(call, own, setting, effect):
    facts = {"setting": setting, "effect": effect}

    assert gate(call, *own, **facts).demand == gate(call, *reversed(own), **facts).demand


@seeded
@given(st.one_of(arguments, json_values), rule_lists, rule_lists, st.booleans())
def test_no_arguments_make_it_throw(call, own, floors, is_capped):
    caps = [{"tool": "ledger.pay", "field": "lines[].amount", "per_day": 100}] * is_capped
    history = History(equal_write_sent_recently=True, used_today={"lines[].amount": Decimal(1)})

    decision = gate(call, *own, caps=caps, catalogue_rules=floors, history=history)

    assert decision.mode in (Mode.BEFORE, Mode.DENY)
    assert decision.reason
