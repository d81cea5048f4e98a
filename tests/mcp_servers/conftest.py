import pytest

from config.accounts.caller import Caller
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from tests.support.builders import TRUSTED, add_model, change, draft_agent, person, publish
from tests.support.connecting import connect
from tests.support.issuer import Issuer, ProtectedLedger


@pytest.fixture
def agent_for(db, model):
    """Publishes the agent "payments" with every tool of a new server. All read, but `writes`."""

    def publish_with(name="ledger", *, writes=(), **fields):
        server = McpServer.objects.create(name=name, **fields)
        reader = TRUSTED
        if server.authentication == "user_grant":
            connect(integrator := person("integrator", "integrators"))
            reader = Caller.of(integrator)
        discover_tools(server, actor=reader)
        for row in server.tools.all():
            change(row, effect="write" if row.name in writes else "read")
        publish(agent := draft_agent(add_model(model.api_base), server))
        return agent

    return publish_with


@pytest.fixture
def issuer(server):
    with Issuer() as running:
        running.jwks_url = f"{server.url}/.well-known/jwks.json"
        yield running


@pytest.fixture
def protected(issuer):
    with ProtectedLedger(issuer) as running:
        yield running


@pytest.fixture
def granted_agent(agent_for, protected):
    """Its ledger takes only each user's own grant, and its issuer registers clients on request."""
    return agent_for(url=protected.url, authentication="user_grant", writes=["pay"])
