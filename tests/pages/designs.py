from pydantic import TypeAdapter

from agents.pages.components import Page
from agents.pages.editing import set_components
from config.core import exact_json
from tests.support import builders

PAYMENT_FORM = {
    "kind": "form",
    "name": "payment",
    "title": "New payment",
    "prompt": "Prepare this payment.",
    "fields": [
        {"name": "payee", "label": "Payee", "required": True},
        {
            "name": "amount",
            "label": "Amount",
            "type": "money",
            "currency": "EUR",
            "maximum": "5000",
        },
        {"name": "invoice", "label": "Invoice", "type": "file"},
    ],
}
PAY_BUTTON = {
    "kind": "button",
    "name": "pay_rent",
    "label": "Pay the rent",
    "action": "tool",
    "tool": "ledger.pay",
    "arguments": exact_json.loads('{"payee": "Acme", "amount": 1234567890123456.78}'),
}
HOST_CARD = {
    "kind": "card",
    "name": "host",
    "title": "Who answered",
    "tool": "ledger.whoami",
    "columns": [{"path": "host", "label": "Host"}],
}


def publish_page(agent, *components):
    set_components(agent, TypeAdapter(Page).validate_python(components))
    return builders.publish(agent)
