"""Who may change what, over REST."""

import pytest

from config.core.models import AuditEntry
from tests.support import builders
from tests.support.business import add_kind, grant

KIND = "/object-kinds/entity"
PAYEE = {"tool": "ledger.pay", "path": "payee"}


@pytest.fixture
def owner(rest):
    return rest("owner", "operators", "payables")


@pytest.fixture
def kind(owner, agent):
    return add_kind(owner=owner.user)


def test_a_new_kind_is_restricted_and_its_makers(owner):
    made = owner.post("/object-kinds", name="entity", label="Entity").body

    assert (made["restricted"], made["owner"]) == (True, "owner")
    assert owner.post("/object-kinds", name="Cost centre", label="C").status_code == 400


def test_an_owner_grants_to_others_but_not_to_themselves(owner, rest, kind):
    other, grants = rest("other", "operators"), f"{KIND}/grants"

    assert other.post(grants, user="other", all_values=True).status_code == 403
    assert owner.post(grants, user="owner", codes=["DE01"]).status_code == 403
    assert owner.post(grants, group="payables", all_values=True).status_code == 403
    assert owner.post(grants, user="other", codes=["DE01"]).status_code == 201
    entry = AuditEntry.objects.first()
    assert (entry.actor, entry.payload["after"]["codes"]) == ("owner", ["DE01"])


def test_an_owner_can_narrow_their_own_grant_but_not_widen_it(owner, kind):
    path = f"{KIND}/grants/{grant(kind, 'payables', 'DE01', 'FR01').pk}"

    assert owner.patch(path, codes=["DE01"]).status_code == 200
    assert owner.patch(path, codes=["DE01", "FR01"]).status_code == 403
    assert owner.patch(path, codes=[], all_values=True).status_code == 403


@pytest.mark.parametrize(
    "body",
    [
        {"group": "auditors"},
        {"group": "auditors", "codes": ["de01"]},
        {"group": "auditors", "codes": "DE01"},
        {"group": "auditors", "codes": [420]},
        {"group": "auditors", "codes": ["DE01"], "all_values": True},
        {"all_values": True},
    ],
)
def test_a_bad_grant_is_refused(owner, kind, body):
    builders.group("auditors")

    assert owner.post(f"{KIND}/grants", body).status_code == 400


def test_what_guards_other_peoples_agents_is_for_integrators(owner, rest, agent, kind):
    integrator, declarations = rest("integrator", "integrators"), f"{KIND}/declarations"

    assert owner.post(declarations, PAYEE).status_code == 403
    assert integrator.post(declarations, PAYEE | {"path": "paye"}).status_code == 400
    path = f"{declarations}/{integrator.post(declarations, PAYEE).body['id']}"
    assert owner.delete(path).status_code == 403
    assert owner.patch(KIND, restricted=False).status_code == 403
    assert owner.delete(KIND).status_code == 409

    builders.change(agent, owner=owner.user)
    assert owner.patch(KIND, restricted=False).status_code == 200
    assert owner.delete(path).status_code == 204


def test_a_kind_that_instructions_or_a_scope_name_cannot_be_deleted(owner, agent, kind):
    builders.publish(builders.change(agent, prompt="Use {{objects.entity}}", owner=owner.user))
    assert owner.post("/agents/payments/scopes", kind="entity", codes=["DE01"]).status_code == 201

    assert owner.delete(KIND).body["problems"] == [
        "The scope of payments",
        "The draft of payments",
        f"The published version {agent.versions.get(number=2)}",
    ]


def test_values_are_listed_a_page_at_a_time(owner, kind):
    owner.post(f"{KIND}/values", values=[{"code": "FR01", "active": False}])

    first = owner.get(f"{KIND}/values?q=01&limit=1").body
    second = owner.get(first["next"].partition("/api/v1")[2]).body

    assert first["results"] == [{"code": "DE01", "label": "Acme GmbH", "active": True}]
    assert second["results"] == [{"code": "FR01", "label": "Acme SARL", "active": False}]
