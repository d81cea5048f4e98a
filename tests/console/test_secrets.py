import pytest

from config.core.console.base import page_of
from config.core.models import AuditEntry
from tests.console.forms import submit
from tests.support import builders


@pytest.fixture(params=["model", "server"])
def holder(request, draft):
    """A row, and the names of its secret and its address."""
    if request.param == "model":
        return draft.model, "api_key", "api_base"
    return builders.tool("ledger.pay").server, "token", "url"


def stored(row, name):
    return getattr(type(row).objects.get(pk=row.pk), name)


def test_an_empty_field_keeps_the_secret(integrator, holder):
    row, secret, _address = holder
    page = integrator.get(page_of(row))
    assert submit(page, timeout_seconds=9, description="Books").status_code == 302
    assert (stored(row, secret), stored(row, "revision")) == (getattr(row, secret), 1)


def test_a_secret_is_replaced_and_removed_and_never_recorded(integrator, holder):
    row, secret, _address = holder
    submit(integrator.get(page_of(row)), {secret: "fresh-secret"})
    assert stored(row, secret) == "fresh-secret"
    assert "fresh-secret" not in integrator.get(page_of(row, "history")).text

    submit(integrator.get(page_of(row)), {f"{secret}-clear": "on"})
    assert stored(row, secret) == ""
    assert "fresh-secret" not in str([entry.payload for entry in AuditEntry.objects.all()])


def test_a_new_address_needs_the_secret_again(integrator, holder):
    row, secret, address = holder
    refused = submit(integrator.get(page_of(row)), {address: "http://other.invalid/"})
    assert "Enter it again" in refused.text
    assert stored(row, address) == getattr(row, address)

    submit(refused, {secret: "for-the-other"})
    assert (stored(row, address), stored(row, secret)) == ("http://other.invalid/", "for-the-other")


def test_another_provider_is_another_address(integrator):
    row = builders.add_model("", api_key="sk-stored")
    assert "Enter it again" in submit(integrator.get(page_of(row)), model="groq/fake").text
    assert submit(integrator.get(page_of(row)), model="openai/newer").status_code == 302


def test_a_refused_form_asks_for_the_typed_secret_instead_of_showing_it(integrator, holder):
    row, secret, address = holder
    refused = submit(integrator.get(page_of(row)), {secret: "fresh-secret", address: "nonsense"})
    assert "fresh-secret" not in refused.text
    assert "Type it again" in refused.text
