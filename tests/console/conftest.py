import pytest
from django.test import Client

from agents.models import Agent
from mcp_servers.models import Effect, McpServer
from tests.support import builders


@pytest.fixture
def sign_in(db):
    """`sign_in("operator", "operators")` is a client for that person, in those groups."""

    def client_for(username, *groups, **fields):
        client = Client()
        client.user = builders.person(username, *groups, **fields)
        client.force_login(client.user, "config.accounts.roles.RoleBackend")
        return client

    return client_for


@pytest.fixture
def administrator(sign_in):
    return sign_in("administrator", is_superuser=True)


@pytest.fixture
def operator(sign_in):
    return sign_in("operator", "operators")


@pytest.fixture
def publisher(sign_in):
    return sign_in("publisher", "publishers")


@pytest.fixture
def integrator(sign_in):
    return sign_in("integrator", "integrators")


@pytest.fixture
def draft(operator) -> Agent:
    """The operator's agent, never published. Its model and server are never called."""
    server = McpServer.objects.create(
        name="ledger", url="http://ledger.invalid/mcp", token="t0ken-x"
    )
    for name, effect in (("balance", Effect.READ), ("pay", Effect.WRITE)):
        server.tools.create(name=name, effect=effect, input_schema={"type": "object"})
    model = builders.add_model("http://model.invalid/v1", api_key="sk-stored")
    return builders.draft_agent(model, server, owner=operator.user, prompt="Pay.\nBe careful.")
