from contextlib import nullcontext

import pytest
from django.utils import translation

from sessions.models import Run
from tests.support import builders
from tests.support.api import Api
from tests.support.browser import browser, open_page  # noqa: F401
from tests.support.databases import (  # noqa: F401
    erp_mysql,
    erp_postgres,
    mysql_server,
    postgres_server,
)
from tests.support.fake_model import FakeModel
from tests.support.ledger import Ledger
from tests.support.own_database import django_db_setup  # noqa: F401
from tests.support.scheduling import pytest_collection_modifyitems  # noqa: F401
from tests.support.server import Server, celery_worker
from tests.support.stack_room import pytest_pyfunc_call  # noqa: F401
from tests.support.starting import shared_database


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """tests/settings.py has already named this process's database."""


@pytest.fixture(autouse=True)
def _default_language():
    """A request of Django's test client leaves its language active in the tests' one thread."""
    yield
    translation.deactivate()


@pytest.fixture
def model():
    (fake := FakeModel()).start()
    yield fake
    fake.stop(wait=False)


@pytest.fixture
def ledger():
    (running := Ledger()).start()
    yield running
    running.answering.set()
    running.stop(wait=False)


@pytest.fixture
def agent(db, model, ledger):
    """The published agent "payments", open to everyone, with all of the ledger's tools."""
    draft = builders.draft_agent(
        builders.add_model(model.api_base), builders.add_server(ledger.url)
    )
    builders.publish(draft)
    return draft


@pytest.fixture(scope="session")
def _server_process(django_db_setup, tmp_path_factory):  # noqa: F811
    server = Server(tmp_path_factory.mktemp("server") / "serve.log", env=shared_database())
    yield server
    if server.process:
        server.stop()


@pytest.fixture
def server(transactional_db, _server_process):
    """A real `serve` on the tests' database. Tests may kill it; a traceback in its log fails."""
    if not _server_process.is_running:
        _server_process.start()
    already_logged = len(_server_process.output)
    yield _server_process
    logged = _server_process.output[already_logged:]
    if Run.objects.filter(status=Run.Status.RUNNING).exists():
        _server_process.kill()  # Its runs must not write into the next test's database.
    print(logged)
    assert "Traceback" not in logged


@pytest.fixture
def jobs(server, settings, tmp_path):
    """Background jobs are run: by the server itself, or with Redis by a worker."""
    with celery_worker(tmp_path) if settings.REDIS_URL else nullcontext():
        yield


@pytest.fixture
def second_server(server, tmp_path):
    with Server(tmp_path / "second.log", env=shared_database()) as second:
        yield second
    print(second.output)
    assert "Traceback" not in second.output


@pytest.fixture
def api(server):
    """`api("approver", "treasury")` is that person, in those groups, calling the server."""
    clients = []

    def client_for(username, *groups, at=server):
        clients.append(Api(at, builders.person(username, *groups)))
        return clients[-1]

    yield client_for
    for client in clients:
        client.close()


@pytest.fixture
def requester(api):
    return api("requester")
