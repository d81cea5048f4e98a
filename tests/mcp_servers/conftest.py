import asyncio
import threading

import pytest
from django.conf import settings
from django.db import connection

from config.accounts.caller import Caller
from config.core.database import in_database
from config.core.outbound import run_apart
from mcp_servers.discovery import discover_tools
from mcp_servers.models import McpServer
from tests.support.api import at_once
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
            integrator = person("integrator", "integrators")
            # In a thread: Django's test client cannot run beside Playwright's loop.
            at_once(lambda: (connect(integrator), connection.close()))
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
    run_apart(_release_database_threads())


async def _release_database_threads():
    """The token store uses them in this process too, and PostgreSQL drops no database in use."""
    everyone = threading.Barrier(4 if settings.DATABASE_URL else 1)

    def release():
        everyone.wait(30)
        connection.close()

    await asyncio.gather(*(in_database(release) for _thread in range(everyone.parties)))


@pytest.fixture
def protected(issuer):
    with ProtectedLedger(issuer) as running:
        yield running


@pytest.fixture
def granted_agent(agent_for, protected):
    """Its ledger takes only each user's own grant, and its issuer registers clients on request."""
    return agent_for(url=protected.url, authentication="user_grant", writes=["pay"])
