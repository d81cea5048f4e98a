import pytest

from mcp_servers.models import McpServer
from tests.api.conftest import rest  # noqa: F401
from tests.console.conftest import sign_in  # noqa: F401
from tests.support import builders

TEXT = {"type": "string"}
PAY = {
    "type": "object",
    "properties": {
        "supplier": TEXT,
        "invoice": {"type": "object", "properties": {"number": TEXT}},
        "amount": {"type": "number"},
        "lines": {"type": "array", "items": {"type": "object", "properties": {"item": TEXT}}},
    },
}
GET_SUPPLIER = {"type": "object", "properties": {"id": TEXT, "year": TEXT}, "required": ["id"]}


@pytest.fixture
def pay(db):
    """ledger.pay, beside crm.get_supplier on another server. Neither is ever called."""
    crm = McpServer.objects.create(name="crm", url="http://crm.invalid/mcp")
    crm.tools.create(name="get_supplier", effect="read", input_schema=GET_SUPPLIER)
    ledger = McpServer.objects.create(name="ledger", url="http://ledger.invalid/mcp")
    return ledger.tools.create(name="pay", effect="write", input_schema=PAY)


@pytest.fixture
def lookup(pay):
    read = builders.tool("crm.get_supplier")
    return builders.add_lookup(pay, read, "iban", "balance", id="supplier")


@pytest.fixture
def agent(pay):
    return builders.draft_agent(builders.add_model("http://model.invalid/v1"), pay.server)


@pytest.fixture
def console(sign_in):  # noqa: F811
    return sign_in("integrator", "integrators")


@pytest.fixture
def api(rest):  # noqa: F811
    return rest("integrator", "integrators")
