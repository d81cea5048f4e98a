import json
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.business.answers import entries_in
from agents.models import StopSwitch, ValueSource, ValueSync
from config.core.errors import Invalid
from tests.sql.steps import add_database, add_invoices, sql_tool
from tests.support import builders
from tests.support.business import add_kind, stored
from tests.support.environment import eventually
from tests.support.ledger import Ledger

KIND = "/object-kinds/supplier"
SOURCE = {"tool": "erp.suppliers", "code_field": "id", "label_field": "name"}
ACME, BOLT = {"id": "00420", "name": "Acme"}, {"id": 7, "name": "Bolt"}
AT_FIRST = {"OLD": ("Gone", True)}


@pytest.fixture
def erp(db):
    def suppliers() -> str:
        if isinstance(server.answer, Exception):
            raise server.answer
        return server.answer

    server = Ledger()
    server.more_tools, server.answer = [suppliers], json.dumps([ACME, BOLT])
    with server:
        builders.add_server(server.url, "erp")
        builders.change(builders.tool("erp.suppliers"), effect="read")
        yield server


@pytest.fixture
def owner(rest):
    return rest("owner", "operators")


@pytest.fixture
def kind(owner, erp):
    kind = add_kind("supplier", {"OLD": "Gone"}, owner=owner.user)
    response = owner.post(f"{KIND}/sources", **SOURCE, every_minutes=60)
    assert response.status_code == 201, response.body
    return kind


def work():
    ValueSync.claim_and_perform(ValueSync.objects.get().pk)
    return ValueSync.objects.get()


def test_values_that_vanish_are_retired_and_come_back_at_the_next_time(kind, erp):
    sync = work()

    assert stored(kind) == {"00420": ("Acme", True), "7": ("Bolt", True), "OLD": ("Gone", False)}
    assert sync.summary == "2 added, 0 changed, 1 retired, 0 unchanged."
    assert sync.due_at > timezone.now() + timedelta(minutes=50)

    erp.answer = json.dumps([ACME, {"id": "OLD", "name": "Back"}])
    ValueSync.objects.update(due_at=timezone.now())
    work()

    assert stored(kind) == {"00420": ("Acme", True), "7": ("Bolt", False), "OLD": ("Back", True)}


def test_a_failed_cut_or_empty_answer_changes_nothing(owner, kind, erp):
    for answer in (
        RuntimeError("down"),
        "[]",
        "",
        json.dumps([ACME, BOLT])[:-5],
        json.dumps({"rows": [ACME], "is_cut": True}),
        json.dumps([ACME, {"name": "No code"}]),
    ):
        erp.answer = answer
        owner.post(f"{KIND}/sync")

        assert work().state == "failed", answer
        assert owner.get(f"{KIND}/sync").body["error"]
        assert stored(kind) == AT_FIRST


@pytest.mark.parametrize("obstacle", ["write", "disabled", "stopped", "guarded", "disowned"])
def test_only_a_free_read_is_called(owner, kind, erp, obstacle):
    tool = builders.tool("erp.suppliers")
    {
        "write": lambda: builders.change(tool, effect="write"),
        "disabled": lambda: builders.change(tool, enabled=False),
        "stopped": lambda: builders.change(StopSwitch.objects.create(scope="server", target="erp")),
        "guarded": lambda: builders.add_rule(None, "after", key=tool.key),
        "disowned": owner.user.groups.clear,
    }[obstacle]()
    builders.change(kind, description="Renews the live stamp")

    assert (work().state, erp.calls, stored(kind)) == ("failed", [], AT_FIRST)


def test_a_sync_cannot_read_beyond_its_owners_grants(owner, kind):
    add_kind(on=[("erp.balance", "account")])
    path = f"{KIND}/sources/{kind.source.pk}"

    response = owner.patch(path, tool="erp.balance", arguments={"account": "DE01"})

    assert "that you may use" in response.body["detail"]


def test_the_server_syncs_while_its_runs_use_the_same_tool_server(api, jobs, erp, model):
    catalogue = builders.tool("erp.pay").server
    builders.publish(builders.draft_agent(builders.add_model(model.api_base), catalogue))
    owner = api("owner", "operators")
    kind = add_kind("supplier", {}, owner=owner.user)
    assert "1001" in owner.ask("call list_accounts {}")["output"]

    owner.post(f"{KIND}/sources", json=SOURCE).raise_for_status()

    eventually(lambda: owner.get(f"{KIND}/sync").json()["state"] == "done")
    assert stored(kind).keys() == {"00420", "7"}
    assert "1001" in owner.ask("call list_accounts {}")["output"]


def test_a_query_supplies_values_unless_its_row_limit_cuts_it(owner, erp_postgres):
    query = "SELECT code, supplier FROM invoices"
    tools = sql_tool(query, name="cut", max_rows=2), sql_tool(query, name="whole")
    add_database(add_invoices(erp_postgres), *tools)
    kind = add_kind("supplier", {}, owner=owner.user)

    source = owner.post(f"{KIND}/sources", tool="erp.cut", label_field="supplier").body
    assert "only a part" in work().error
    owner.patch(f"{KIND}/sources/{source['id']}", tool="erp.whole")

    assert work().summary.startswith("3 added")
    assert stored(kind)["00420"] == ("Acme", True)


def read(*answers, **fields):
    source = ValueSource(code_field="id", label_field="name", **fields)
    entries = entries_in("\n".join(map(json.dumps, answers)), source)
    return [entry[:2] for entry in entries]


def test_a_missing_field_is_told_with_those_that_exist():
    source = ValueSource(code_field="code", label_field="name")

    [entry] = entries_in('[{"code": "DE01", "title": "Acme"}]', source)

    assert entry.problem.endswith("“name” with text or a whole number. There are: code, title.")


def test_the_usual_shapes_of_a_list_are_read():
    both = [("00420", "Acme"), ("7", "Bolt")]

    assert read(ACME, BOLT) == read({"value": [ACME, BOLT], "next": None, "total": 2}) == both
    assert read({"columns": ["name", "id"], "rows": [["Acme", "00420"], ["Bolt", 7]]}) == both
    assert read({"data": {"a": [ACME, BOLT], "b": []}}, rows_path="data.a") == both
    assert read(ACME) == both[:1]


@pytest.mark.parametrize(
    "sign",
    [
        {"has_more": True},
        {"@odata.nextLink": "x"},
        {"meta": {"total": 9}},
        {"links": {"next": "x"}},
    ],
)
def test_one_page_of_several_is_refused(sign):
    with pytest.raises(Invalid, match="only a part"):
        read({"items": [ACME], **sign})
