from decimal import Decimal

import pytest
from pydantic import ValidationError

from agents.gate import History
from agents.rules.conditions import Condition, Match
from agents.rules.sign_off import Signers
from mcp_servers.models import Effect
from tests.support.gate import gate, rule

SMALL_IS_FREE = rule("none", ("amount", "lte", 50))
LARGE_NEEDS_TREASURY = rule("before", ("amount", "gt", 10_000), approvers="treasury", quorum=2)


def outcome(*args, **options):
    decision = gate(*args, **options)
    return decision.mode, decision.layer


@pytest.mark.parametrize(
    ("effect", "mode"), [("read", "none"), ("write", "before"), ("unclassified", "before")]
)
def test_the_effect_decides_last(effect, mode):
    assert outcome({}, effect=Effect(effect)) == (mode, 5)


def test_the_agents_setting_decides_if_no_rule_matched():
    setting = {"mode": "after"}

    assert outcome({"amount": 51}, SMALL_IS_FREE, setting=setting) == ("after", 4)
    assert outcome({"amount": 50}, SMALL_IS_FREE, setting=setting) == ("none", 3)


def test_the_strictest_matching_rule_decides_in_any_order():
    rules = [rule("none"), rule("after"), rule("before"), rule("deny")]

    for count, mode in enumerate(["none", "after", "before", "deny"], 1):
        assert gate({}, *rules[:count]).mode == gate({}, *reversed(rules[:count])).mode == mode


def test_a_floor_raises_the_mode_and_adds_signers_but_never_lowers():
    compliance = rule("before", approvers="compliance")

    assert outcome({"amount": 1}, SMALL_IS_FREE, catalogue_rules=[compliance]) == ("before", 2)
    assert outcome({}, catalogue_rules=[rule("none")]) == ("before", 5)
    both = gate({"amount": 20_000}, LARGE_NEEDS_TREASURY, catalogue_rules=[compliance])
    assert both.demand.signers == (Signers("compliance"), Signers("treasury", 2))


def test_the_first_layer_denies_whatever_the_rules_say():
    for facts in (
        {"stop_reason": ""},
        {"available": False},
        {"definition_hash": "other"},
        {"history": History(equal_write_unknown=True)},
        {"caps": [{"tool": "ledger.pay", "per_day": 0}]},
        {"caps": [{"tool": "ledger.pay", "field": "missing", "per_day": 100}]},
    ):
        assert outcome({}, rule("none"), **facts) == ("deny", 1)


@pytest.mark.parametrize(
    "amount", [None, "lots", "12,50", "1e1", " 5", "\u0665", True, [5], {"a": 5}]
)
def test_a_rule_that_cannot_be_evaluated_gives_the_stricter_result(amount):
    for arguments in ({"amount": amount}, {}):
        assert gate(arguments, SMALL_IS_FREE).mode == "before"
        strict = gate(arguments, LARGE_NEEDS_TREASURY, setting={"mode": "none"})
        assert strict.demand.signers == (Signers("treasury", 2),)


def test_a_negative_number_never_matches_a_rule_that_loosens():
    small_total = rule("none", ("lines[].amount", "lte", 50, "sum"))
    netted = {"lines": [{"amount": 90_000}, {"amount": -89_990}]}

    assert gate({"amount": -5000}, SMALL_IS_FREE).mode == "before"
    assert gate({"amount": "-0.01"}, SMALL_IS_FREE).mode == "before"
    assert gate(netted, small_total).mode == "before"
    assert gate({"amount": -5000}, rule("deny", ("amount", "lt", 0))).mode == "deny"


def test_a_large_negative_number_is_treated_as_large():
    free = {"mode": "none"}
    large_total = rule("before", ("lines[].amount", "gt", 10_000, "sum"))
    netted = {"lines": [{"amount": 90_000}, {"amount": -89_990}]}

    assert gate({"amount": -50_000}, LARGE_NEEDS_TREASURY, setting=free).mode == "before"
    assert gate({"amount": -50}, LARGE_NEEDS_TREASURY, setting=free).mode == "none"
    assert gate(netted, large_total, setting=free).mode == "before"


def test_the_reason_says_what_a_stricter_rule_has_overruled():
    reviewed = rule("after", approvers="compliance")
    escalating = rule("before", approvers="treasury", escalate_to="controllers")

    assert "its result is not reviewed" in gate({}, catalogue_rules=[reviewed]).reason
    assert "so nobody may" in gate({"amount": 20_000}, escalating, LARGE_NEEDS_TREASURY).reason
    assert "so nobody may" not in gate({"amount": 1}, escalating, LARGE_NEEDS_TREASURY).reason


YES, NO, DOUBT = Match.YES, Match.NO, Match.DOUBT
LINES = {"lines": [{"amount": Decimal("0.1")}, {"amount": "0.2"}]}


@pytest.mark.parametrize(
    ("condition", "arguments", "match"),
    [
        (("a", "gt", 10_000), {"a": Decimal("10000.0000000000000000000000000001")}, YES),
        (("a", "gt", 10_000), {"a": Decimal("10000.00")}, NO),
        (("a", "gte", "10000"), {"a": "10000.00"}, YES),
        (("a", "lt", 1), {"a": 1}, NO),
        (("a", "eq", 6200001234567890123), {"a": 6200001234567890124}, NO),
        (("a", "eq", 1), {"a": True}, DOUBT),
        (("a", "eq", True), {"a": False}, NO),
        (("a", "eq", "00420"), {"a": "420"}, DOUBT),
        (("a", "eq", "Acme Ltd"), {"a": "ACME  ltd\u200b"}, DOUBT),
        (("a", "ne", "EUR"), {"a": "USD"}, YES),
        (("a", "ne", "EUR"), {}, DOUBT),
        (("a", "in", ["EUR", "USD"]), {"a": "USD"}, YES),
        (("a", "not_in", ["EUR", "USD"]), {"a": "USD"}, NO),
        (("a", "not_in", ["EUR", "USD"]), {"a": "usd"}, DOUBT),
        (("a", "contains", "urgent"), {"a": "very urgent"}, YES),
        (("a", "contains", "urgent"), {"a": ["late", "urgent"]}, YES),
        (("a", "contains", "urgent"), {"a": "U R G E N T"}, DOUBT),
        (("payee.country", "eq", "DE"), {"payee": {"country": "DE"}}, YES),
        (("payee.country", "eq", "DE"), {"payee": "DE"}, DOUBT),
        (("lines[].amount", "gt", "0.1"), LINES, YES),
        (("lines[].amount", "gt", "0.1", "all"), LINES, NO),
        (("lines[].amount", "lte", "0.3", "sum"), LINES, YES),
        (("lines[].amount", "gt", 1, "sum"), {"lines": [{"amount": 0}, {}]}, DOUBT),
        (("lines[].amount", "gt", 1), {"lines": []}, NO),
        (("lines[].amount", "lt", 1, "all"), {"lines": []}, DOUBT),
        (("lines[].amount", "gt", 1), {"lines": {"amount": 5}}, DOUBT),
    ],
)
def test_conditions(condition, arguments, match):
    assert rule("deny", condition).test(arguments) is match


@pytest.mark.parametrize(
    "fields",
    [
        {"op": "gt", "value": "10,000"},
        {"op": "gt", "value": 0.1},
        {"op": "in", "value": "EUR"},
        {"op": "in", "value": []},
        {"op": "eq", "value": None},
        {"op": "gt", "value": 1, "over": "sum"},
    ],
)
def test_a_condition_that_makes_no_sense_is_refused(fields):
    with pytest.raises(ValidationError):
        Condition(field="amount", **fields)


def test_a_rule_reads_as_a_sentence():
    stated = rule(
        "before",
        ("lines[].amount", "gt", Decimal("10000.50"), "sum"),
        ("currency", "not_in", ["EUR", "USD"]),
        approvers="treasury",
        quorum=2,
        escalate_to="controllers",
        escalate_after_minutes=2160,
    )

    assert stated.sentence() == (
        "When ledger.pay is called and the sum of lines.amount is more than 10,000.50 and currency "
        "is none of “EUR”, “USD”, first get approval from 2 of treasury. After 36 hours, "
        "controllers may sign too."
    )
