import pytest

from agents.models import ObjectKind
from config.accounts.models import User
from config.core.console.base import page_of


@pytest.mark.django_db
def test_what_cannot_be_an_id_is_not_found(client):
    client.force_login(User.objects.create_superuser("root"), "config.accounts.roles.RoleBackend")
    arguments = page_of(ObjectKind.objects.create(name="entity", label="Entity"), "arguments")

    # Python refuses to read a number of more than 4,300 digits.
    for text in ("9" * 5000, "9" * 19, "x", "²"):
        assert client.get(f"/admin/agents/accessrequest/{text}/change/").status_code == 404
        assert client.post(arguments, {"remove": text}).status_code == 404
