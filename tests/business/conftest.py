from tests.api.conftest import rest  # noqa: F401
from tests.console.conftest import administrator, integrator, operator, sign_in  # noqa: F401
