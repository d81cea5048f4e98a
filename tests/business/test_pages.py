"""The console, as an operator uses it."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from agents.models import ApprovalRule, CatalogueRule, ObjectKind, ValueSync
from config.core.console.base import page_of
from config.core.errors import Problems
from tests.console.forms import submit
from tests.support import builders
from tests.support.business import add_kind, grant, stored

MANY = {f"{n:05}": f"Supplier {n}" for n in range(500)}


@pytest.fixture
def own(agent, operator):
    return builders.change(agent, owner=operator.user)


def condition(field, op, value):
    parts = {"field": field, "op": op, "value": value}
    return {"conditions-key": "0", **{f"conditions-0-{k}": v for k, v in parts.items()}}


def rule_page(client, agent=None):
    page = "agents_approvalrule_add" if agent else "agents_cataloguerule_add"
    query = {"tool": builders.tool("ledger.pay").pk, "agent": agent.pk if agent else ""}
    return client.get(reverse(f"admin:{page}"), query)


def test_a_typed_value_does_not_replace_another(operator):
    kind = add_kind(owner=operator.user)

    page = submit(operator.get(page_of(kind, "new_value")), code="DE01", label="<b>Other</b>")

    assert "There is a value with the code “DE01” already." in page.text
    assert "<b>Other" not in page.text
    assert stored(kind)["DE01"] == ("Acme GmbH", True)


def test_a_value_is_retired_under_its_own_code(operator):
    kind = add_kind(owner=operator.user)
    ids = [kind.pk, kind.entries.get(code="DE01").pk]
    page = operator.get(reverse("admin:agents_objectkind_edit_value", args=ids))

    submit(page, code="US01", active=None)

    assert stored(kind)["DE01"] == ("Acme GmbH", False)
    assert "US01" not in stored(kind)


def test_a_long_list_is_typed_by_code_or_label_and_is_on_no_page_whole(operator, own):
    kind = add_kind("supplier", MANY, owner=operator.user, on=[("ledger.pay", "payee")])
    page = operator.get(reverse("admin:agents_agent_edit_scope", args=[own.pk, kind.pk]))

    refused = submit(page, codes="420")
    submit(page, codes="00007\r\nsupplier 12\r\n")
    rule = submit(rule_page(operator, own), condition("payee", "eq", "Supplier 9"), mode="deny")

    assert "Did you mean: Supplier 420 (00420)?" in refused.text
    assert own.scopes.get().codes == ["00007", "00012"]
    assert rule.status_code == 302
    assert ApprovalRule.objects.get().conditions[0]["value"] == "00009"
    rule = operator.get(page_of(ApprovalRule.objects.get()))
    for each in (page, rule, operator.get(page_of(kind, "values"))):
        assert "Supplier 499" not in each.text


def test_a_stale_form_does_not_undo_a_revocation(operator):
    kind = add_kind(owner=operator.user)
    given = grant(kind, "payables", "DE01", "FR01")
    page = operator.get(reverse("admin:agents_objectkind_edit_grant", args=[kind.pk, given.pk]))
    builders.change(given, codes=["DE01"])

    assert submit(page).status_code == 200
    assert kind.grants.get().codes == ["DE01"]


def test_a_kind_is_deleted_only_once_nothing_uses_it(operator, agent):
    kind = add_kind(owner=operator.user, on=[("ledger.pay", "payee")])

    assert "The argument “payee” of ledger.pay" in operator.get(page_of(kind, "delete")).text
    kind.declarations.all().delete()
    submit(operator.get(page_of(kind, "delete")), post="yes")

    assert not ObjectKind.objects.exists()


def test_the_sync_tab_saves_a_source_and_shows_why_it_failed(operator, agent):
    kind = add_kind(owner=operator.user)
    submit(operator.get(page_of(kind, "sync")), tool=builders.tool("ledger.list_accounts").pk)

    ValueSync.claim_and_perform(ValueSync.objects.get().pk)

    page = operator.get(page_of(kind, "sync"))
    assert "The answer is not JSON" in page.text
    assert "could not be synced" in operator.get(reverse("admin:index")).text
    submit(page, remove="")
    assert not ValueSync.objects.exists()


def test_the_settings_cannot_open_other_peoples_agents(operator, agent):
    kind = add_kind(owner=operator.user, on=[("ledger.pay", "payee")])

    page = submit(operator.get(page_of(kind)), restricted=None)

    assert "this needs the role integrators" in page.text
    assert ObjectKind.objects.get().restricted


@pytest.fixture
def facts(agent):
    builders.tool("ledger.pay").fact_lookups.create(
        lookup=builders.tool("ledger.balance"),
        arguments={"account": "payee"},
        facts=[{"name": "blocked", "label": "Blocked for payment"}],
    )


def test_rules_and_the_simulator_take_facts_and_batches(operator, integrator, own, facts):
    draft = submit(rule_page(operator, own), condition("", "", ""), preview="1").text
    submit(rule_page(operator, own), condition("@facts.blocked", "eq", "true"), mode="deny")
    submit(rule_page(integrator), condition("@batch.total.amount", "gt", "5000"), mode="deny")

    for label in ("Fact: Blocked for payment", "number of calls in the batch", "total amount"):
        assert label in draft
    assert ApprovalRule.objects.get().conditions[0]["value"] is True
    assert CatalogueRule.objects.get().conditions[0]["value"] == 5000

    page = operator.get(page_of(own, "simulator"), {"tool": "ledger.pay"})
    call = {p.label: p.name for p in page.context["sample"].root.parts}
    fact, total = sorted(page.context["form"].context_fields(), key=lambda f: "total" in f.label)

    def mode(blocked, sum_):
        typed = {call["payee"]: "A", call["amount"]: "9", fact.name: blocked, total.name: sum_}
        return submit(page, typed).context["outcomes"][0]["decision"].mode

    assert [mode("false", ""), mode("true", ""), mode("false", "6000")] == [
        "before",
        "deny",
        "deny",
    ]


def test_an_operator_sets_it_all_up_in_a_browser(server, agent, api, ledger, open_page):
    operator, requester = builders.person("operator", "operators"), api("requester", "germany")
    builders.change(agent, owner=operator)
    page = open_page(server, operator)

    def press(name, role="button"):
        page.locator("#content").get_by_role(role, name=name, exact=True).click()

    def import_rows(rows):
        file = {"name": "entities.csv", "mimeType": "text/csv", "buffer": b"Code,Name\n" + rows}
        page.get_by_label("Spreadsheet").set_input_files(file)
        press("Import")

    page.goto(reverse("admin:agents_objectkind_add"))
    page.get_by_label("Label").fill("Settlement entity")
    page.get_by_label("Short name").fill("entity")
    page.get_by_role("button", name="Save").click()
    press("Import", "link")
    import_rows(b"DE01,Acme GmbH\n,Acme SARL\n")
    expect(page.get_by_text("Row 3: It has no code.")).to_be_visible()
    import_rows(b"DE01,Acme GmbH\nFR01,Acme SARL\n00420,Acme Prague\n")
    expect(page.get_by_text("3 added")).to_be_visible()
    press("Sync", "link")
    press("Tool arguments", "link")
    page.get_by_label("Tool", exact=True).select_option(label="ledger.pay")
    page.get_by_label("Argument", exact=True).select_option("payee")
    press("Declare")
    press("Grants", "link")
    press("Add a grant", "link")
    page.get_by_label("Group").select_option(label="germany")
    page.get_by_label("Acme GmbH").check()
    page.get_by_label("Acme SARL").check()
    press("Save")
    press("History", "link")
    expect(page.get_by_text("Values from entities.csv: 3 added")).to_be_visible()

    page.goto(page_of(agent, "scope"))
    press("Limit", "link")
    page.get_by_label("Acme GmbH").check()
    press("Save")
    press("Approvals", "link")
    press("Add a rule", "link")
    page.get_by_label("Tool", exact=True).select_option(label="ledger.pay")
    page.get_by_role("button", name="Add a condition").click()
    page.get_by_label("Field", exact=True).select_option(label="payee: Settlement entity")
    page.get_by_label("Comparison").select_option("in")
    page.get_by_label("Acme Prague").check()
    page.get_by_label("Acme GmbH").check()
    expect(page.locator(".cs-sentence")).to_contain_text("is one of “DE01”, “00420”")

    assert requester.ask('call pay {"payee": "DE01", "amount": 5}')["status"] == "waiting"
    assert "that you may use" in requester.ask('call pay {"payee": "FR01", "amount": 5}')["output"]


def test_a_rule_that_gives_a_label_for_a_code_is_refused(operator, own):
    add_kind(owner=operator.user, on=[("ledger.pay", "payee")])
    builders.add_rule(own, "deny", ("payee", "eq", "Acme GmbH"))

    with pytest.raises(Problems, match=r"no code of the kind .* Did you mean Acme GmbH \(DE01\)"):
        builders.publish(own)


def test_a_cap_cannot_add_up_codes(operator, own):
    add_kind(owner=operator.user, on=[("ledger.pay", "payee")])
    page = operator.get(f"/admin/agents/cap/add/?agent={own.pk}")

    refused = submit(page, tool=builders.tool("ledger.pay").pk, per_day="5", field="payee").text

    assert "Select a valid choice" in refused
    assert ("The sum of amount" in refused, "The sum of payee" in refused) == (True, False)


def test_the_editor_takes_a_fact_as_a_value(operator, own, facts):
    page = rule_page(operator, own)

    refused = submit(page, condition("amount", "gt", "@facts.open"), mode="deny")
    submit(page, condition("amount", "gt", "@facts.blocked"), mode="deny")

    assert "has no fact “@facts.open”" in refused.text
    assert "amount is more than the fact blocked" in ApprovalRule.objects.get().as_rule().sentence()
