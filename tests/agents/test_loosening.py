import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.loosening import loosenings_given
from mcp_servers.models import Effect
from tests.support.gate import gate, rule, snapshot
from tests.support.rule_strategies import arguments, rule_lists, rules, tool_settings


def above(amount, quorum=2, group="treasury", **more):
    return rule("before", ("amount", "gt", amount), approvers=group, quorum=quorum, **more)


def free_up_to(amount):
    return rule("none", ("amount", "lte", amount))


def capped(limit):
    return snapshot(caps=[{"tool": "ledger.pay", "field": "amount", "per_day": limit}])


def denied(*payees):
    return rule("deny", ("payee", "in", list(payees)))


@pytest.mark.parametrize(
    ("looser", "stricter"),
    [
        (snapshot(), snapshot(above(1000))),
        (snapshot(above(1000)), snapshot(above(500))),
        (snapshot(above(1000)), snapshot(above(1000, quorum=3))),
        (snapshot(above(1000)), snapshot(above(1000), above(1000, group="compliance"))),
        (snapshot(above(1000, escalate_to="controllers")), snapshot(above(1000))),
        (snapshot(free_up_to(100)), snapshot(free_up_to(50))),
        (snapshot(free_up_to(50)), snapshot()),
        (snapshot(denied("A")), snapshot(denied("A", "B"))),
        (snapshot(setting={"mode": "after"}), snapshot()),
        (snapshot(), capped(100)),
        (capped(101), capped(100)),
    ],
)
def test_one_direction_loosens_and_the_other_does_not(looser, stricter):
    assert loosenings_given(looser, stricter, {}) == []
    assert loosenings_given(looser, looser, {}) == []
    assert loosenings_given(stricter, looser, {})


def test_another_group_is_not_provably_as_strict():
    assert loosenings_given(snapshot(above(1)), snapshot(above(1, group="interns")), {})


def test_a_first_publish_is_compared_with_the_tools_effect():
    assert loosenings_given(None, snapshot(above(1000)), {}) == []
    assert loosenings_given(None, snapshot(free_up_to(50)), {"ledger.pay": "read"}) == []
    assert loosenings_given(None, snapshot(free_up_to(50)), {"ledger.pay": "write"}) == [
        "When ledger.pay is called and amount is at most 50, run it at once. "
        "Until now, it was: first get approval from the requester."
    ]


@settings(derandomize=True, database=None, max_examples=400, deadline=None)
@given(
    st.tuples(rule_lists, st.lists(rules, max_size=1), st.lists(rules, max_size=2)),
    st.tuples(tool_settings, tool_settings),
    st.sampled_from([Effect.READ, Effect.WRITE]),
    st.lists(arguments, min_size=4, max_size=4),
)
def test_what_is_called_as_strict_is_so_for_every_call(rule_sets, tool_setting, effect, calls):
    kept, removed, added = rule_sets
    old, new = [*kept, *removed], [*kept, *added]
    before, after = snapshot(*old, setting=tool_setting[0]), snapshot(*new, setting=tool_setting[1])

    is_as_strict = not loosenings_given(before, after, {"ledger.pay": effect})

    for call in calls * is_as_strict:
        now = gate(call, *new, setting=tool_setting[1], effect=effect)
        assert now.demand.covers(gate(call, *old, setting=tool_setting[0], effect=effect).demand)
