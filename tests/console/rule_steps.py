"""A tool with every kind of field, and the rule form as its page posts it."""

from config.core.console.base import page_of
from tests.console.forms import submit
from tests.support import builders

LINE = {
    "type": "object",
    "properties": {"bill": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["amount"],
}
SCHEMA = {
    "type": "object",
    "$defs": {"Line": LINE, "Currency": {"type": "string", "enum": ["EUR", "USD"]}},
    "properties": {
        "amount": {"type": "number"},
        "account": {"type": "string"},
        "currency": {"anyOf": [{"$ref": "#/$defs/Currency"}, {"type": "null"}]},
        "urgent": {"type": "boolean"},
        "payee": {"type": "object", "properties": {"country": {"type": "string"}}},
        "lines": {"type": "array", "items": {"$ref": "#/$defs/Line"}},
        "total": {"anyOf": [{"type": "number"}, {"type": "string"}]},
        "days": {"type": "integer"},
        "extra": {"type": "object"},
    },
    "required": ["amount"],
}


def give_pay_its_fields(schema=SCHEMA):
    return builders.change(builders.tool("ledger.pay"), input_schema=schema)


def condition_fields(*conditions):
    """Each is (field, op, value) or (field, op, value, over), as typed."""
    fields = {"conditions-key": [f"new{key}" for key in range(len(conditions))]}
    for key, condition in enumerate(conditions):
        for part, text in zip(("field", "op", "value", "over"), condition, strict=False):
            fields[f"conditions-new{key}-{part}"] = text
    return fields


def add_rule(client, agent, *conditions, **fields):
    """With no agent, to the catalogue."""
    path = f"approvalrule/add/?agent={agent.pk}" if agent else "cataloguerule/add/"
    page = client.get(f"/admin/agents/{path}")
    return submit(
        page, condition_fields(*conditions), tool=builders.tool("ledger.pay").pk, **fields
    )


def approvals_tab(client, agent):
    return client.get(page_of(agent, "approvals")).text
