import re
from decimal import Decimal

import pytest

from agents.switches import set_stop_switch
from config.core.console.base import page_of
from config.core.models import AuditEntry
from sessions.models import ToolCall
from tests.console.forms import fields_of, submit
from tests.console.rule_steps import give_pay_its_fields
from tests.support import builders


@pytest.fixture
def simulate(publisher, draft):
    """Keywords are the labels of inputs. The publisher is not in the agent's audience."""
    give_pay_its_fields()
    builders.change(draft, open_to_everyone=False)

    def fill_in(*ticked, **typed):
        page = publisher.get(page_of(draft, "simulator"), {"tool": "ledger.pay"})
        labels = re.findall(r'<label for="id_([^"]+)">([^<]+)', page.text)
        names = {label.strip(): name for name, label in reversed(labels)}
        values = {names[label]: text for label, text in typed.items()}
        return submit(page, values | dict.fromkeys(ticked, "on"))

    return fill_in


def decisions(response):
    return [(o["decision"].mode, o["decision"].layer) for o in response.context["outcomes"]]


def test_the_draft_and_the_live_version_answer_side_by_side(simulate, draft):
    builders.publish(draft)
    builders.add_rule(draft, "before", ("amount", "gt", 100), approvers="treasury", quorum=2)
    entries = AuditEntry.objects.count()

    result = simulate(amount="100.01")

    assert decisions(result) == [("before", 3), ("before", 5)]
    for words in ("2 of treasury", "The person who asked", "The tool&#x27;s effect"):
        assert words in result.text
    assert (AuditEntry.objects.count(), ToolCall.objects.count()) == (entries, 0)


def test_live_facts_and_suppositions_reach_the_gate(simulate, draft):
    builders.add_rule(draft, "none")
    builders.add_rule(None, "deny", ("amount", "gt", 900))
    draft.caps.create(tool=builders.tool("ledger.pay"), field="amount", per_day=1000)

    assert decisions(simulate(amount="5")) == [("none", 3)]
    assert decisions(simulate(amount="901")) == [("deny", 2)]
    assert decisions(simulate("sent_recently", amount="5")) == [("before", 2)]
    assert decisions(simulate("still_waiting", amount="5")) == [("before", 2)]
    assert decisions(simulate("outcome_unknown", amount="5")) == [("deny", 1)]
    assert decisions(simulate(amount="5", **{"Sum of amount so far today": "996"})) == [("deny", 1)]
    set_stop_switch("tool", "ledger.pay", reason="Month end", actor=builders.TRUSTED)
    assert "Month end" in simulate(amount="5").text


def test_each_input_takes_its_fields_type_and_empty_ones_are_left_out(simulate):
    typed = {"account": "00420", "urgent": "false", "country": "DE", "extra": '{"a": 1.10}'}
    assert simulate(amount="1.000,50", **typed).context["sample"].arguments == {
        "amount": Decimal("1000.50"),
        "account": "00420",
        "urgent": False,
        "payee": {"country": "DE"},
        "extra": {"a": Decimal("1.10")},
    }


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({}, "Fill in: amount."),
        ({"amount": "10,000"}, "two ways"),
        ({"amount": "1", "extra": "{"}, "not valid JSON"),
        ({"amount": "1", "bill": "B-1"}, "is a required property"),
    ],
)
def test_a_sample_that_is_unclear_or_does_not_fit_is_explained(simulate, typed, message):
    assert message in simulate(**typed).text


def test_a_tool_without_named_fields_takes_json(simulate):
    give_pay_its_fields({"type": "object"})
    assert decisions(simulate(Arguments='{"a": 1}')) == [("before", 5)]
    assert "must be a JSON object" in simulate(Arguments="[1]").text


def test_a_schema_that_refers_to_itself_gives_a_form_that_can_be_posted(simulate):
    give_pay_its_fields({"type": "object", "properties": {n: {"$ref": "#"} for n in "abcdefgh"}})
    result = simulate()
    assert decisions(result) == [("before", 5)]
    assert len(fields_of(result)) < 500


def test_a_tool_that_the_draft_dropped_can_still_be_tried(simulate, draft):
    builders.publish(draft)
    draft.tool_bindings.filter(tool__name="pay").delete()
    assert decisions(simulate(amount="5")) == [("deny", 0), ("before", 5)]
