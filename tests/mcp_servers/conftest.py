import pytest

from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from tests.support.builders import TRUSTED, add_model, change, draft_agent, publish


@pytest.fixture
def agent_for(db, model):
    """Publishes the agent "payments" with every tool of a new server. All read, but `writes`."""

    def publish_with(name="ledger", *, writes=(), **fields):
        server = McpServer.objects.create(name=name, **fields)
        discover_tools(server, actor=TRUSTED)
        for row in server.tools.all():
            change(row, effect="write" if row.name in writes else "read")
        publish(agent := draft_agent(add_model(model.api_base), server))
        return agent

    return publish_with
