"""Scopes and grants at the gate, with no database."""

from dataclasses import replace
from decimal import Decimal

import pytest

from agents.business.live import Declared, LiveKind, Values
from agents.business.scope import out_of_scope
from agents.rules.sign_off import Mode
from config.accounts.caller import Caller
from mcp_servers.models import Effect
from tests.support.business import ENTITIES
from tests.support.gate import AGENT, TOOL, gate, rule

VALUES = Values({**ENTITIES, "7": "Seven", "US01": "Acme Inc"}, frozenset({"OLD", "GONE"}))
KIND = LiveKind(
    "entity",
    "Entity",
    VALUES,
    user_grants={1: [frozenset({"DE01", "7", "OLD"})]},
    group_grants={"europe": [frozenset({"FR01", "00420"})], "controllers": [None]},
)
VOCABULARY = replace(KIND, restricted=False)
REQUESTER = Caller(1, "requester", frozenset({"europe"}))


def reasons(arguments, path="entity", *, kind=KIND, scope=None, caller=REQUESTER):
    agent = replace(AGENT, scopes={"entity": frozenset(scope)} if scope else {})
    tool = replace(TOOL, declared=(Declared(path, kind),))
    return " ".join(out_of_scope(agent, tool, caller, arguments))


@pytest.mark.parametrize("code", ["DE01", "FR01", "00420", "7", 7])
def test_a_persons_own_grants_and_their_groups_add_up(code):
    assert reasons({"entity": code}) == ""


@pytest.mark.parametrize(
    "value",
    ["US01", "XX", "OLD", "de01", "DE01 ", "420", 420, "Acme GmbH", "", None, [], {}, True, "*"],
)
def test_anything_else_is_denied(value):
    assert reasons({"entity": value})


def test_a_call_must_be_within_both_the_scope_and_the_grants():
    allowed = [c for c in VALUES.labels if not reasons({"entity": c}, scope={"DE01", "US01"})]

    assert allowed == ["DE01"]


def test_a_grant_of_all_covers_only_known_values_and_an_administrator_has_none():
    controller = Caller(2, "controller", frozenset({"controllers"}))

    assert reasons({"entity": "US01"}, caller=controller) == ""
    assert reasons({"entity": "XX"}, caller=controller)
    assert "must be given" in reasons({}, caller=controller)
    assert reasons({"entity": "DE01"}, caller=Caller(3, "administrator", is_superuser=True))


@pytest.mark.parametrize(
    ("path", "arguments", "is_allowed"),
    [
        ("ids", {"ids": ["DE01", "FR01"]}, True),
        ("ids[]", {"ids": ["DE01", "US01"]}, False),
        ("ids[]", {"ids": ["DE01", None]}, False),
        ("ids[]", {"ids": "US01"}, False),
        ("ids[]", {"ids": []}, False),
        ("lines[].entity", {"lines": [{"entity": "DE01"}, {"entity": "FR01"}]}, True),
        ("lines[].entity", {"lines": [{"entity": "DE01"}, {}]}, False),
        ("lines[].entity", {"lines": {"entity": "DE01"}}, False),
        ("lines[].ids[]", {"lines": [{"ids": ["DE01"]}, {"ids": []}]}, False),
        ("filter.entity", {"filter": {"entity": "DE01"}}, True),
        ("filter.entity", {"filter": None}, False),
        ("entity", {"entity": "DE01", "ENTITY": "US01"}, False),
        ("entity", {"entity": Decimal("7.0")}, False),
    ],
)
def test_every_item_on_the_path_is_checked(path, arguments, is_allowed):
    assert (reasons(arguments, path) == "") == is_allowed


def test_vocabulary_needs_no_grant_and_may_be_left_out_until_the_agent_is_scoped():
    assert reasons({"entity": "US01"}, kind=VOCABULARY) == reasons({}, kind=VOCABULARY) == ""
    assert reasons({"entity": "XX"}, kind=VOCABULARY)
    assert reasons({"entity": ""}, kind=VOCABULARY)
    assert reasons({"a": "XX"}, "a.entity", kind=VOCABULARY)
    assert "must be given" in reasons({}, kind=VOCABULARY, scope={"DE01"})


@pytest.mark.parametrize(
    ("given", "meant"), [("de-01", "DE01"), (420, "00420"), ("acme sarl", "FR01")]
)
def test_a_near_miss_gets_the_right_code(given, meant):
    assert f"Did you mean “{meant}”?" in reasons({"entity": given})


@pytest.mark.parametrize("hidden", ["US01", "us01", "Acme Inc", "GONE"])
def test_a_denial_does_not_show_whether_a_value_beyond_reach_exists(hidden):
    assert reasons({"entity": hidden}) == reasons({"entity": "XX"}).replace("XX", hidden)
    assert "US01" not in reasons({"entity": "XX"})


def test_the_gate_denies_a_read_whatever_its_rules_allow():
    facts = {"effect": Effect.READ, "declared": (Declared("entity", KIND),)}

    denied = gate({"entity": "US01"}, rule("none"), **facts)

    assert (denied.mode, denied.layer) == (Mode.DENY, 1)
    assert gate({"entity": "DE01"}, **facts).mode == Mode.NONE
