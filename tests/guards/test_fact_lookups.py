import pytest
from django.urls import reverse

from config.core.console.base import page_of
from config.core.models import AuditEntry
from mcp_servers.definitions import objections_to
from mcp_servers.models import FactLookup
from tests.console.forms import submit
from tests.support import builders

SOUND = {
    "tool": "ledger.pay",
    "lookup": "crm.get_supplier",
    "arguments": {"id": "supplier"},
    "facts": [{"name": "name"}],
}
TESTS_BALANCE = ("@facts.balance", "lt", 0)


def test_an_integrator_binds_a_lookup_in_the_console(console, sign_in, pay):
    address = f"{reverse('admin:mcp_servers_factlookup_add')}?tool={pay.pk}"
    typed = {
        "lookup": builders.tool("crm.get_supplier").pk,
        "fact-0-label": "Bank account",
        "fact-0-path": "bank.iban",
        "fact-0-binding": "on",
    }
    assert sign_in("operator", "operators").get(address).status_code == 403

    unfilled = submit(console.get(address), typed)
    assert "This field is required" in unfilled.text
    assert submit(unfilled, {"argument-id": "supplier"}).url == page_of(pay)

    row = FactLookup.objects.get()
    assert row.arguments == {"id": "supplier"}
    assert row.facts == [
        {"name": "bank_iban", "label": "Bank account", "path": "bank.iban", "binding": True}
    ]
    assert "@facts.bank_iban" in console.get(page_of(pay)).text

    submit(console.get(page_of(row)), {"fact-0-binding": None})
    entry = AuditEntry.objects.first()
    assert entry.actor == "integrator"
    assert [entry.payload[when]["facts"][0]["binding"] for when in ("before", "after")] == [
        True,
        False,
    ]
    assert "bank.iban, binding</del>" in console.get(page_of(pay, "history")).text

    assert console.post(page_of(row, "delete"), {"post": "yes"}).status_code == 302
    assert AuditEntry.objects.first().payload["before"]["facts"][0]["name"] == "bank_iban"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"lookup": "ledger.pay", "arguments": {}}, "not marked as only reading"),
        ({"tool": "crm.get_supplier", "arguments": {"id": "id"}}, "for a tool that writes"),
        ({"arguments": {}}, "needs “id”"),
        ({"arguments": {"id": "payee"}}, "ledger.pay has no argument “payee”"),
        ({"arguments": {"id": "lines[].item"}}, "ledger.pay has no argument"),
        ({"arguments": {"id": "supplier", "x": "amount"}}, "crm.get_supplier has no argument “x”"),
        ({"arguments": ["id"]}, "arguments"),
        ({"facts": [{"name": "iban"}]}, "two facts named “iban”"),
        ({"facts": [{"name": "a b"}]}, "facts.0.name"),
        ({"facts": []}, "facts"),
    ],
)
def test_an_unsound_lookup_is_refused(api, lookup, change, words):
    refused = api.call("POST", "/fact-lookups", SOUND | change)

    assert refused.status_code == 400
    assert words in refused.body["detail"]
    assert FactLookup.objects.count() == 1


@pytest.mark.parametrize("owner", ["the catalogue", "the draft of payments", "payments v1"])
def test_a_fact_that_a_rule_tests_stays(api, console, lookup, agent, owner):
    rule = builders.add_rule(None if owner == "the catalogue" else agent, "deny", TESTS_BALANCE)
    if owner == "payments v1":
        builders.publish(agent)
        rule.delete()
    path, words = f"/fact-lookups/{lookup.pk}", f"A rule of {owner} tests the fact “balance”"

    renamed = api.call("PATCH", path, {"facts": [{"name": "owed"}]}, if_match="*")
    assert words in renamed.body["detail"]
    assert api.call("DELETE", path, b"", if_match="*").body["code"] == "in_use"
    assert words in submit(console.get(page_of(lookup)), {"fact-key": ["0"]}).text
    assert words in console.post(page_of(lookup, "delete"), {"post": "yes"}).text

    without_iban = api.call("PATCH", path, {"facts": [{"name": "balance"}]}, if_match="*")
    assert without_iban.status_code == 200


def test_the_read_behind_a_lookup_stays_and_stays_a_read(api, console, lookup):
    words = "The cards of ledger.pay show facts from crm.get_supplier"

    assert words in console.get(page_of(lookup.lookup.server, "delete")).text
    assert api.call("DELETE", "/servers/crm", b"", if_match="*").body["code"] == "in_use"
    assert words in submit(console.get(page_of(lookup.lookup)), effect="write").text
    refused = api.call(
        "PATCH", "/servers/crm/tools/get_supplier", {"effect": "write"}, if_match="*"
    )
    assert words in refused.body["detail"]


def test_a_read_that_now_needs_another_argument_cannot_be_accepted(lookup):
    schema = lookup.lookup.input_schema | {"required": ["id", "year"]}
    read = builders.change(
        lookup.lookup, changed_definition={"description": "", "input_schema": schema}
    )

    [objection] = objections_to(read)
    assert objection.startswith("“year” has changed.")
