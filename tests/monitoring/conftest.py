import pytest

from tests.console.conftest import (  # noqa: F401
    administrator,
    draft,
    integrator,
    operator,
    publisher,
    sign_in,
)
from tests.support import builders


@pytest.fixture
def payments(draft):  # noqa: F811
    """The operator's agent, published."""
    builders.publish(draft)
    return draft
