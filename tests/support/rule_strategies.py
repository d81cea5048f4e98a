"""Random rules and arguments, drawn from few enough values that they often meet."""

from decimal import Decimal

from hypothesis import strategies as st

from tests.support.gate import rule

numbers = st.sampled_from([-100, 0, 50, Decimal("50.01"), "50", 10_000, 10**30])
words = st.sampled_from(["Acme", "acme ", "EUR", "", "50.0"])
extremes = st.sampled_from([Decimal("1e400"), Decimal("-1e-400"), 10**4000, "9" * 500, "NaN"])
json_values = st.recursive(
    st.one_of(st.none(), st.booleans(), numbers, words, extremes, st.text(max_size=5)),
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.dictionaries(st.sampled_from(["amount", "payee", "lines", "[]"]), inner, max_size=3),
    ),
    max_leaves=6,
)
arguments = st.fixed_dictionaries(
    {},
    optional={
        "amount": st.one_of(numbers, numbers, json_values),
        "payee": st.one_of(words, json_values),
        "lines": st.one_of(
            st.lists(st.fixed_dictionaries({"amount": numbers}), max_size=3), json_values
        ),
    },
)

_fields = st.sampled_from(["amount", "payee", "lines[].amount"])
_orderings = st.sampled_from(["gt", "gte", "lt", "lte"])
_plain = st.one_of(numbers, words, st.booleans())
conditions = st.one_of(
    st.tuples(_fields, _orderings, numbers),
    st.tuples(st.just("lines[].amount"), _orderings, numbers, st.sampled_from(["all", "sum"])),
    st.tuples(_fields, st.sampled_from(["eq", "ne", "contains"]), _plain),
    st.tuples(_fields, st.sampled_from(["in", "not_in"]), st.lists(_plain, min_size=1, max_size=2)),
)

sign_offs = st.one_of(
    st.fixed_dictionaries({"mode": st.sampled_from(["none", "after", "before", "deny"])}),
    st.fixed_dictionaries(
        {
            "mode": st.sampled_from(["after", "before"]),
            "approvers": st.sampled_from(["treasury", "compliance"]),
            "quorum": st.integers(1, 3),
        },
        optional={"escalate_to": st.sampled_from(["controllers", "directors"])},
    ),
)
tool_settings = st.one_of(st.none(), sign_offs)


@st.composite
def _rules(draw):
    sign_off = dict(draw(sign_offs))
    return rule(sign_off.pop("mode"), *draw(st.lists(conditions, max_size=2)), **sign_off)


rules = _rules()
rule_lists = st.lists(rules, max_size=3)
