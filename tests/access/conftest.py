from tests.api.conftest import rest  # noqa: F401
from tests.console.conftest import draft, operator, sign_in  # noqa: F401
