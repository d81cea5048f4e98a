import pytest

from tests.console.conftest import draft, integrator, operator, publisher, sign_in  # noqa: F401
from tests.skills.support import GitHost


@pytest.fixture
def host(db, tmp_path):
    with GitHost(tmp_path) as running:
        yield running
