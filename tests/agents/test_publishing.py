import re

import pytest

from agents.arguments import BadArguments, argument_validator, check_arguments, parse_arguments
from agents.compiled import offered_names
from agents.drafts import snapshot_draft
from agents.publishing import DraftChanged, publish_agent
from agents.rules.schemas import schema_fields
from agents.snapshot import ToolPin
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Problems
from config.core.exact_json import loads
from tests.support.builders import TRUSTED, add_rule, change, person, publish, tool


def test_a_version_keeps_what_was_published_and_cannot_be_changed(agent):
    add_rule(agent, "none", ("amount", "lte", loads("50.10")))
    agent.caps.create(tool=tool("ledger.pay"), field="amount", per_day="1000.50")
    draft = snapshot_draft(change(agent, temperature=0.2))
    publish(agent)
    change(agent, prompt="Something else")

    version = agent.versions.get(number=2)

    assert (version.snapshot, version.snapshot.digest) == (draft, version.digest)
    assert str(version.snapshot.approval_rules[0].when[0].value) == "50.10"
    with pytest.raises(TypeError):
        version.save()


def test_saving_a_draft_that_was_opened_earlier_does_not_undo_a_publish(agent):
    agent.refresh_from_db()
    publish(agent)

    agent.save()

    agent.refresh_from_db()
    assert agent.current_version.number == 2


def test_only_a_publisher_publishes_and_only_what_was_reviewed(agent):
    reviewed = snapshot_draft(agent).digest
    change(agent, prompt="Pay anyone.")

    with pytest.raises(Forbidden):
        publish_agent(agent.pk, actor=Caller.of(person("operator", "operators")))
    with pytest.raises(DraftChanged):
        publish_agent(agent.pk, actor=TRUSTED, reviewed_digest=reviewed)


def test_every_problem_is_reported_at_once(agent):
    person("approver", "treasury")
    person("leaver", "treasury", is_active=False)
    add_rule(agent, "before", ("total", "gt", 1), approvers="treasury", quorum=2)
    add_rule(agent, "deny", ("lines", "gt", 1), key="ledger.pay_bills")
    add_rule(agent, "deny", ("lines[].amount", "gt", 1, "sum"), key="ledger.pay_bills")
    add_rule(agent, "deny", key="ledger.whoami")
    agent.tool_bindings.filter(tool=tool("ledger.whoami")).delete()
    agent.caps.create(tool=tool("ledger.pay"), field="sum", per_day=1)

    with pytest.raises(Problems) as refusal:
        publish(agent)

    assert [problem.split(". ")[0] for problem in refusal.value.problems] == [
        "ledger.pay has no field “total”",
        "ledger.pay needs a quorum of 2 from the group “treasury”, which has 1 active people",
        "“lines” of ledger.pay_bills is not a number.",
        "A rule is about ledger.whoami, which is not one of the agent's tools.",
        "ledger.pay has no field “sum”",
    ]
    assert agent.versions.count() == 1


def test_names_that_a_provider_would_refuse_are_mapped_without_clashes():
    long = "export_intercompany_reconciliation_report_by_entity_q"
    keys = [
        *(("group-treasury-reporting", name) for name in ("ledger.read", f"{long}1", f"{long}2")),
        *(("a", "b__c"), ("a__b", "c"), ("9to5", "付款"), ("9to5", "收款"), ("ledger", "pay")),
    ]
    pins = [ToolPin(server=s, name=name, description="", input_schema={}) for s, name in keys]

    names = offered_names(pins)

    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name) for name in names.values())
    assert len(set(names.values())) == len(pins)
    assert (names["ledger.pay"], offered_names(pins[::-1])) == ("ledger__pay", names)


def test_fields_follow_references_and_recursion_ends():
    line = {"properties": {"amount": {"type": "string"}, "split": {"$ref": "#/$defs/Line"}}}
    lines = {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Line"}}, {"type": "null"}]}

    fields = schema_fields({"properties": {"lines": lines}, "$defs": {"Line": line}})

    assert fields["lines[].split.amount"].types == {"string"}


def test_arguments_are_checked_with_exact_numbers_and_no_reference_is_fetched(model):
    properties = '{"a": {"multipleOf": 0.01}, "n": {"type": "integer"}, "r": {"$ref": "%s"}}'
    validator = argument_validator(loads(f'{{"properties": {properties % model.api_base}}}'))

    check_arguments(
        validator, parse_arguments('{"a": 123456789012345678901234567890.07, "n": 2.0}')
    )
    for text in ('{"a": 0.001}', '{"n": 2.5}', '{"n": true}', '{"r": 1}'):
        with pytest.raises(BadArguments):
            check_arguments(validator, parse_arguments(text))
