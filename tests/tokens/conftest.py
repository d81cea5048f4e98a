import pytest

from config.accounts.tokens import issue_token
from tests.console.conftest import administrator, sign_in  # noqa: F401
from tests.support.builders import TRUSTED, group, person


@pytest.fixture
def limited(api):
    """`limited("requester", "run", agents=["payments"])` calls with a token on those terms."""

    def client_for(username, *scopes, actor=TRUSTED, **terms):
        client = api(username)
        token = issue_token(client.user, actor=actor, scopes=scopes, **terms)
        client.headers["Authorization"] = f"Bearer {token}"
        return client

    return client_for


@pytest.fixture
def robot(api):
    """A service account, which is itself in the group that approves for it."""
    person("robot", "payables", is_service_account=True, approver_group=group("payables"))
    return api("robot")
