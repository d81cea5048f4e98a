import re
from decimal import Decimal

import pytest

from agents.models import ApprovalRule, Cap, CatalogueRule
from config.core import exact_json
from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.console.forms import fields_of, submit
from tests.console.rule_steps import add_rule, approvals_tab, condition_fields, give_pay_its_fields
from tests.support import builders


@pytest.fixture(autouse=True)
def pay(draft):
    return give_pay_its_fields()


@pytest.fixture
def treasury(db):
    builders.person("approver1", "treasury")
    builders.person("approver2", "treasury")
    return builders.group("treasury")


def test_a_rule_is_saved_audited_and_listed_as_a_sentence(operator, draft, treasury):
    conditions = ("lines[].amount", "gt", "10000", "sum"), ("payee.country", "ne", "DE")
    saved = add_rule(
        operator, draft, *conditions, approvers=treasury.pk, quorum=2, expires_in_minutes=240
    )

    assert saved.url == page_of(draft, "approvals")
    tab = approvals_tab(operator, draft)
    assert (
        "When ledger.pay is called and the sum of lines.amount is more than 10,000 and "
        "payee.country is not “DE”, first get approval from 2 of treasury."
    ) in tab
    assert "Expires after 4 hours." in tab
    assert AuditEntry.objects.get(action="approvalrule.created").actor == "operator"


def test_a_new_rule_asks_for_approval_within_three_days(operator, draft):
    add_rule(operator, draft)
    rule = ApprovalRule.objects.get()
    assert (rule.mode, rule.expires_in_minutes) == ("before", 3 * 24 * 60)


@pytest.mark.parametrize(
    ("condition", "stored"),
    [
        (("account", "eq", "00420"), '"00420"'),
        (("account", "in", "00420\r\n\r\n 1,5 \r\ntrue"), '["00420","1,5","true"]'),
        (("account", "gt", "12.50"), "12.50"),
        (("amount", "gt", "1234567890123456.78"), "1234567890123456.78"),
        (("amount", "gt", "1.000,50"), "1000.50"),
        (("amount", "gt", "1,000.50"), "1000.50"),
        (("amount", "gt", "1,000,000"), "1000000"),
        (("amount", "gt", "10 000"), "10000"),
        (("amount", "gt", "0.125"), "0.125"),
        (("amount", "in", "5\n-7.5"), "[5,-7.5]"),
        (("total", "eq", "00420"), '"00420"'),
        (("total", "eq", "12.5"), "12.5"),
        (("urgent", "eq", "false"), "false"),
        (("currency", "not_in", "EUR\nUSD"), '["EUR","USD"]'),
    ],
)
def test_a_value_takes_the_type_of_its_field(operator, draft, condition, stored):
    add_rule(operator, draft, condition)
    assert exact_json.dumps(ApprovalRule.objects.get().conditions[0]["value"]) == stored


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        (("amount", "gt", "10,000"), "two ways. Write 10000 or 10.00."),
        (("amount", "gt", "1.125"), "two ways. Write 1125 or 1.1250."),
        (("total", "eq", "10.000"), "two ways"),
        (("amount", "gt", "10,0000"), "is not a number"),
        (("amount", "gt", "1e3"), "is not a number"),
        (("amount", "gt", "9" * 500), "up to 60 characters"),
        (("amount", "gt", ""), "Enter a value"),
        (("account", "eq", "1\n2"), "takes one value"),
        (("amount", "contains", "1"), "Choose a comparison"),
        (("days", "in", "1,2"), "not a whole number"),
        (("lines[].amount", "eq", "1", "sum"), "Choose a comparison"),
        (("currency", "in", "EUR\nGBP"), "“GBP” is not one of: EUR, USD"),
        (("iban", "eq", "1"), "Choose a field"),
        (("", "", ""), "Choose a field"),
    ],
)
def test_an_unclear_condition_is_refused_and_nothing_typed_is_lost(
    operator, draft, condition, message
):
    refused = add_rule(operator, draft, condition, ("account", "eq", "<b>"), reason="Large")

    assert message in refused.text
    assert not ApprovalRule.objects.exists()
    kept = fields_of(refused)
    assert (kept["conditions-new1-value"], kept["reason"]) == (["<b>"], ["Large"])


def test_the_preview_reads_back_and_saves_nothing(operator, draft):
    rule = builders.add_rule(draft, "before")
    changes = condition_fields(("urgent", "eq", "true"))
    preview = submit(operator.get(page_of(rule)), changes, mode="deny", preview="1")

    assert "When ledger.pay is called and urgent is yes, deny it." in preview.text
    assert "is more than" not in preview.text
    assert ApprovalRule.objects.get().revision == 0


ODD_CONDITIONS = [
    ("account", "eq", 420),
    ("account", "in", [" a ", "", "two\nlines", 7]),
    ("account", "contains", "two\nlines"),
    ("account", "eq", ""),
    ("amount", "gt", "10000"),
    ("amount", "lt", Decimal("1.125")),
    ("amount", "contains", "9"),
    ("currency", "eq", "GBP"),
    ("urgent", "eq", "yes"),
    ("lines", "contains", "x"),
    ("gone[].amount", "gt", 1, "sum"),
]


def test_a_rule_from_a_bundle_changes_only_where_it_is_edited(operator, draft, treasury):
    waits = {"expires_in_minutes": 101, "escalate_after_minutes": 7, "escalate_to": "board"}
    rule = builders.add_rule(draft, "before", *ODD_CONDITIONS, approvers="treasury", **waits)
    before = exact_json.dumps(rule.as_rule().model_dump())

    assert submit(operator.get(page_of(rule))).status_code == 302
    assert ApprovalRule.objects.get().revision == 0

    submit(operator.get(page_of(rule)), {"conditions-0-op": "ne"})
    after = exact_json.dumps(ApprovalRule.objects.get().as_rule().model_dump())
    assert after == before.replace('"op":"eq"', '"op":"ne"', 1)


def test_the_last_condition_can_be_removed_and_history_says_so_in_words(operator, draft):
    rule = builders.add_rule(draft, "before", ("amount", "gt", 5))
    submit(operator.get(page_of(rule)), {"conditions-key": None})

    assert ApprovalRule.objects.get().conditions == []
    assert (
        "<del>amount is more than 5</del> → always" in operator.get(page_of(rule, "history")).text
    )


def test_a_contradiction_is_refused_and_a_denial_drops_its_signers(operator, draft, treasury):
    rule = builders.add_rule(draft, "before", approvers="treasury", quorum=2)
    refused = submit(operator.get(page_of(rule)), approvers="")
    assert "needs an approver group" in refused.text

    submit(refused, mode="deny")
    assert str(ApprovalRule.objects.get()) == "Whenever ledger.pay is called, deny it."


def test_a_stale_save_is_refused_and_keeps_both_peoples_work(operator, draft):
    rule = builders.add_rule(draft, "before", ("amount", "gt", 5))
    page = operator.get(page_of(rule))
    submit(operator.get(page_of(rule)), condition_fields(("account", "eq", "007")))

    refused = submit(page, reason="Mine")
    assert "account is 007" in refused.text
    assert ApprovalRule.objects.get().reason == ""

    submit(refused)
    saved = ApprovalRule.objects.get()
    assert (saved.reason, saved.conditions[0]["value"]) == ("Mine", "007")


@pytest.mark.parametrize("role", ["operators", "publishers", "integrators", "auditors"])
def test_only_the_agents_editors_change_its_rules_and_caps(sign_in, draft, pay, role):
    other = sign_in("other", role)
    for row in (builders.add_rule(draft, "deny"), draft.caps.create(tool=pay, per_day=1)):
        add = f"/admin/agents/{row._meta.model_name}/add/?agent={draft.pk}"
        assert str(row) in other.get(page_of(row)).text
        for path in (add, page_of(row), page_of(row, "delete")):
            for data in ({"post": "yes"}, {"preview": "1"}):
                assert other.post(path, data).status_code == 403
    assert "Add a rule" not in approvals_tab(other, draft)


def test_a_rule_is_about_one_of_the_agents_tools(operator, draft, pay):
    draft.tool_bindings.filter(tool=pay).delete()
    assert "Select a valid choice" in add_rule(operator, draft).text


def test_deleting_leads_back_to_the_tab(operator, draft):
    path = page_of(builders.add_rule(draft, "deny"), "delete")
    assert operator.get(path).status_code == 200
    assert operator.post(path, {"post": "yes"}).url == page_of(draft, "approvals")
    assert not ApprovalRule.objects.exists()


def test_a_catalogue_rule_shows_on_its_tool_its_server_and_each_agent(
    integrator, operator, draft, pay
):
    assert f"cataloguerule/add/?tool={pay.pk}" in integrator.get(page_of(pay)).text
    saved = add_rule(integrator, None, ("currency", "eq", "USD"), mode="deny")

    rule = CatalogueRule.objects.get()
    for path in (saved.url, page_of(pay), page_of(pay.server), page_of(draft, "approvals")):
        assert "currency is “USD”, deny it." in operator.get(path).text
    assert page_of(rule) not in approvals_tab(operator, draft)
    assert operator.post(page_of(rule), {"mode": "after"}).status_code == 403


def test_a_catalogue_rule_that_could_not_work_is_refused(integrator, treasury):
    refused = add_rule(integrator, None, approvers=treasury.pk, quorum=3)
    assert "which has 2 active people" in refused.text
    assert not CatalogueRule.objects.exists()

    rule = builders.add_rule(None, "deny", ("gone", "eq", "x"))
    assert "has no field “gone”" in submit(integrator.get(page_of(rule)), reason="New").text
    assert CatalogueRule.objects.get().reason == ""


def test_a_cap_offers_amounts_first_and_marks_other_text(operator, draft, pay):
    texts = {name: {"type": "string"} for name in ("supplier", "amount")}
    builders.change(pay, input_schema={"type": "object", "properties": texts})

    page = submit(operator.get(f"/admin/agents/cap/add/?agent={draft.pk}"), tool=pay.pk)

    assert re.findall(r">(The sum of .*?)<", page.text) == [
        "The sum of amount",
        "The sum of supplier (text)",
    ]


def test_caps_count_calls_or_add_up_a_field(operator, draft, pay):
    page = operator.get(f"/admin/agents/cap/add/?agent={draft.pk}")
    for typed, message in (
        ({"per_day": "2.5"}, "whole numbers"),
        ({"per_day": "-1"}, "greater than or equal to 0"),
        ({"per_day": ""}, "required"),
        ({"per_day": "50,000", "field": "amount"}, "two ways"),
        ({"per_day": "0.125", "field": "amount"}, "2 decimal places"),
        ({"per_day": "5", "field": "urgent"}, "Select a valid choice"),
    ):
        assert message in submit(page, typed, tool=pay.pk).text
    submit(page, tool=pay.pk, per_day="20")
    submit(page, tool=pay.pk, per_day="50,000.50", field="amount")

    tab = approvals_tab(operator, draft)
    assert "ledger.pay may be called 20 times a day." in tab
    assert "The amount of ledger.pay may add up to 50,000.50 a day." in tab
    for cap in Cap.objects.all():
        assert submit(operator.get(page_of(cap)), per_day="-1").status_code == 200
        assert submit(operator.get(page_of(cap))).status_code == 302
    assert [cap.revision for cap in Cap.objects.all()] == [0, 0]
