import pytest

from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.console.forms import submit
from tests.support import builders

TOOL = "/servers/ledger/tools/pay"


def test_the_page_offers_single_values_and_audits_a_removal(console, pay):
    address = page_of(pay, "business_key")
    page = console.get(address)
    offered = [path for path, _label in page.context["form"].fields["business_key"].choices]
    assert offered == ["supplier", "amount", "invoice.number"]

    submit(page, business_key=["supplier", "invoice.number"])
    assert "invoice.number, supplier" in console.get(page_of(pay)).text
    submit(console.get(address), business_key=None)

    entry = AuditEntry.objects.first()
    assert entry.actor == "integrator"
    assert entry.payload["before"] == {"business_key": ["invoice.number", "supplier"]}
    assert entry.payload["after"] == {"business_key": []}
    assert "<del>invoice.number, supplier</del>" in console.get(page_of(pay, "history")).text


def test_a_stale_page_does_not_remove_a_key_that_was_set_since(console, pay):
    page = console.get(page_of(pay, "business_key"))
    builders.change(pay, business_key=["supplier"])

    assert submit(page).status_code == 200
    assert builders.tool("ledger.pay").business_key == ["supplier"]


def test_another_order_is_no_change(api, pay):
    first = api.call("PATCH", TOOL, {"business_key": ["supplier", "amount"]}, if_match="*")
    again = api.call("PATCH", TOOL, {"business_key": ["amount", "supplier"]}, if_match="*")

    assert first.body["business_key"] == ["amount", "supplier"]
    assert again.body["etag"] == first.body["etag"]


@pytest.mark.parametrize(
    "key", [["lines[].item"], ["lines"], ["invoice"], ["payee"], "supplier", [1], {"a": 1}, None]
)
def test_what_is_no_single_argument_is_refused(api, pay, key):
    refused = api.call("PATCH", TOOL, {"business_key": key}, if_match="*")

    assert refused.status_code == 400
    assert "business_key" in refused.body["detail"]
    assert builders.tool("ledger.pay").business_key == []


def test_a_read_takes_no_key(api, pay):
    path = "/servers/crm/tools/get_supplier"
    assert "only reads" in api.call("PATCH", path, {"business_key": ["id"]}, if_match="*").text
