"""REST and SQL servers in a bundle. Their addresses lead nowhere: an import contacts neither."""

import json

import pytest
from django.db import transaction

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from config.accounts.caller import Caller
from config.core.errors import Problems
from mcp_servers.models import OPERATION, McpServer, Tool
from tests.support import builders
from tests.support.builders import TRUSTED

pytestmark = pytest.mark.django_db

SETTINGS = """
slug: payments
name: Payments
model: {name: main, model: openai/fake}
mcp_servers:
  - name: erp
    transport: rest
    url: http://erp.invalid/api
    openapi: connectors/erp.json
    fixed: {company: "1000"}
    tools:
      pay:
        business_key: [supplier, invoice]
        facts: [{tool: replica.supplier, arguments: {id: supplier}, facts: [{name: iban}]}]
  - name: replica
    transport: sql
    url: postgresql://reader@db.invalid/erp
    token_env: REPLICA_KEY
    tools:
      supplier:
        bind: false
        sql:
          statement: SELECT iban FROM supplier WHERE id = :id
          parameters: [{name: id}]
approval_rules:
  - {tool: erp.pay, when: [{field: amount, op: gt, value: 5}], mode: deny}
"""
TEXT = {"type": "string"}
PAYMENT = {"supplier": TEXT, "invoice": TEXT, "amount": {"type": "number", "multipleOf": 0.01}}
BODY = {"application/json": {"schema": {"type": "object", "properties": PAYMENT}}}
PAY = {
    "operationId": "pay",
    "parameters": [{"name": "company", "in": "path", "required": True, "schema": TEXT}],
    "requestBody": {"required": True, "content": BODY},
}
OPENAPI = {
    "openapi": "3.1.0",
    "paths": {"/{company}/payments": {"post": PAY}, "/ping": {"get": {}, "trace": {}}},
}


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("REPLICA_KEY", "s3cret-password")


def imported(old="", new="", *, actor=TRUSTED, **options):
    texts = {
        "agent.yaml": SETTINGS,
        "AGENTS.md": "Pay.",
        "connectors/erp.json": json.dumps(OPENAPI),
    }
    assert any(old in text for text in texts.values())
    files = {name: text.replace(old, new).encode() for name, text in texts.items()}
    return import_bundle(read_bundle(files), actor=actor, **options)


def test_the_named_tools_are_defined_once():
    first = imported(publish=True)

    assert {tool.key: tool.effect for tool in Tool.objects.all()} == {
        "erp.pay": "write",
        "replica.supplier": "read",
    }
    assert list(builders.tool("erp.pay").input_schema["properties"]) == list(PAYMENT)
    assert McpServer.objects.get(name="replica").token == "s3cret-password"
    assert "Added erp.pay: POST /{company}/payments" in first.changes
    assert any("TRACE /ping is left out" in notice for notice in first.notices)
    assert not any("no part of a bundle" in notice for notice in first.notices)
    assert imported().changes == []


def test_an_export_makes_the_same_agent_in_an_empty_installation():
    with transaction.atomic():
        first = imported()
        files = export_bundle(first.agent, actor=TRUSTED)
        assert import_bundle(read_bundle(files), actor=TRUSTED).changes == []
        transaction.set_rollback(True)

    again = import_bundle(read_bundle(files), actor=TRUSTED)

    assert again.after.digest == first.after.digest
    assert export_bundle(again.agent, actor=TRUSTED) == files
    assert builders.tool("erp.pay").fact_lookups.get().lookup.key == "replica.supplier"
    assert b"s3cret" not in b"".join(files.values())


def test_redefining_needs_update_live_and_an_integrator():
    operator = builders.person("operator", "operators")
    builders.change(imported().agent, owner=operator)
    change = ("FROM supplier", "FROM vendor")

    with pytest.raises(Problems, match=r"tools\.supplier: .* needs --update-live"):
        imported(*change)
    with pytest.raises(Problems, match=r"\.tools: This needs the role integrators"):
        imported(*change, actor=Caller.of(operator), update_live=True)
    imported(*change, update_live=True)

    assert "FROM vendor" in builders.tool("replica.supplier").input_schema[OPERATION]["statement"]


def test_a_field_under_a_published_rule_is_not_redefined():
    imported(publish=True)

    with pytest.raises(Problems, match="“amount” has changed"):
        imported("0.01", "1", update_live=True)

    assert builders.tool("erp.pay").changed_definition is None


def test_a_server_keeps_its_kind():
    McpServer.objects.create(name="erp", url="http://erp.invalid/api")

    with pytest.raises(Problems, match="Give the server another name"):
        imported(update_live=True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("connectors/erp.json", "erp.json", "openapi: The bundle has no file"),
        ('"3.1.0"', '"9"', "openapi: OpenAPI 3.0"),
        ("      pay:", "      refund:", "defines no tool “refund”"),
        ("SELECT iban FROM", "DELETE FROM", r"tools\.supplier\.sql: statement"),
        ("reader@", "reader:pw@", "Leave the password out"),
        ("postgresql://reader@", "http://", "url: Enter an address such as postgresql"),
        ("http://erp.invalid/api", "postgresql://reader@erp.invalid/erp", r"\[0\]\.url"),
        ('openapi: connectors/erp.json\n    fixed: {company: "1000"}', "", "offers no such tool"),
        (
            'openapi: connectors/erp.json\n    fixed: {company: "1000"}',
            "definitions: connectors/erp.json",
            r"\[0\]\.definitions: openapi",
        ),
    ],
)
def test_a_fault_is_named_and_nothing_is_imported(old, new, words):
    with pytest.raises(Problems, match=words):
        imported(old, new)

    assert not McpServer.objects.exists()
