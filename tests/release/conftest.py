import pytest

from gray_release.assignment import place_of
from gray_release.models import Release
from tests.support import builders


@pytest.fixture
def publisher(api):
    return api("publisher", "publishers")


def publish_candidate(publisher, agent, prompt="You pay faster.", **gray):
    builders.change(agent, prompt=prompt)
    return publisher.post("/agents/payments/publish", json={"gray": gray})


def version_of(client, message="Hello"):
    headers = client.post("/agents/payments/runs", json={"message": message}).headers
    return int(headers["X-Agent-Version"]), headers["X-Gray-Hit"]


def people_between(api, low, high, count):
    """People whose place in the running release is in that range."""
    salt, found, number = Release.objects.first().salt, [], 0
    while len(found) < count:
        user = builders.person(f"user{(number := number + 1)}")
        found += [api(user.username)] if low <= place_of(salt, user.pk) < high else []
    return found
