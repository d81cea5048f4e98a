import pytest
import yaml
from django.db import transaction

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from config.accounts.caller import Caller
from config.core.errors import Problems
from mcp_servers.models import FactLookup
from tests.support import builders
from tests.support.builders import TRUSTED


@pytest.fixture
def files(agent, lookup):
    builders.change(builders.tool("ledger.pay"), business_key=["invoice.number", "supplier"])
    return export_bundle(agent, actor=TRUSTED)


def imported(files, actor=TRUSTED, *, update_live=False, **of_pay):
    """The servers are not asked: the catalogue has their tools."""
    settings = yaml.safe_load(files["agent.yaml"])
    settings["mcp_servers"][0]["tools"]["pay"] |= of_pay
    bundle = read_bundle(files | {"agent.yaml": yaml.safe_dump(settings).encode()})
    return import_bundle(bundle, actor=actor, update_live=update_live, offers=[None, None])


def facts(*listed, tool="crm.get_supplier"):
    return [{"tool": tool, "arguments": {"id": "supplier"}, "facts": list(listed)}]


def test_missing_keys_and_lookups_are_added_and_the_read_is_not_bound(agent, files):
    assert imported(files, business_key=["supplier", "invoice.number"]).changes == []
    FactLookup.objects.get().delete()
    builders.change(builders.tool("ledger.pay"), business_key=[])

    assert len(imported(files).changes) == 2

    assert export_bundle(agent, actor=TRUSTED) == files
    assert [binding.tool.key for binding in agent.tool_bindings.all()] == ["ledger.pay"]


@pytest.mark.parametrize(
    "change",
    [
        {"business_key": []},
        {"business_key": ["supplier"]},
        {"facts": []},
        {"facts": facts({"name": "iban", "binding": True})},
    ],
)
def test_a_change_needs_update_live_and_an_integrator(agent, files, change):
    operator = builders.person("operator", "operators")
    builders.change(agent, owner=operator)
    with pytest.raises(Problems, match="needs --update-live"):
        imported(files, **change)
    with pytest.raises(Problems, match="needs the role integrators"):
        imported(files, Caller.of(operator), update_live=True, **change)
    assert export_bundle(agent, actor=TRUSTED) == files

    assert len(imported(files, update_live=True, **change).changes) == 1
    assert imported(files, **change).changes == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"business_key": ["lines[].item"]}, r"pay.business_key: “lines\[\].item” is no single"),
        (
            {"facts": facts({"name": "a"}, tool="crm.other")},
            r"facts\[0\].tool: The catalogue has no",
        ),
        ({"facts": facts({"name": "a"}, {"name": "a"})}, "two facts named “a”"),
        ({"facts": facts({"name": "a", "binding": "no"})}, "Write true or false"),
        ({"bind": False, "approval": "none"}, "has no approval"),
    ],
)
def test_a_fault_is_named_with_its_place(files, change, words):
    with pytest.raises(Problems, match=words):
        imported(files, update_live=True, **change)


def test_a_fact_goes_with_the_drafts_rule_but_not_from_under_a_live_one(agent, files):
    builders.add_rule(agent, "deny", ("@facts.balance", "lt", 0))
    with transaction.atomic():
        imported(files, update_live=True, facts=[])
        assert not FactLookup.objects.exists()
        transaction.set_rollback(True)

    builders.publish(agent)
    with pytest.raises(Problems, match="payments v1 tests the fact “balance”"):
        imported(files, update_live=True, facts=[])
