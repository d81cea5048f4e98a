import pytest

from tests.support import builders
from tests.support.rest import RestClient


@pytest.fixture
def rest(db):
    """`rest("operator", "operators")` is that person, in those groups, with a token."""
    return lambda username, *groups, **more: RestClient(builders.person(username, *groups, **more))


@pytest.fixture
def operator(rest):
    return rest("operator", "operators")


@pytest.fixture
def publisher(rest):
    return rest("publisher", "publishers")


@pytest.fixture
def integrator(rest):
    return rest("integrator", "integrators")


@pytest.fixture
def draft(operator, model, ledger):
    """The operator's agent "payments", never published, with all of the ledger's tools."""
    main = builders.add_model(model.api_base, api_key="sk-stored")
    server = builders.change(builders.add_server(ledger.url), token="t0ken-x")
    return builders.draft_agent(main, server, owner=operator.user)
