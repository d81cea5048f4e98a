import gc
import io
import weakref

import pytest
import xlsxwriter
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.business.live import values_of
from agents.business.values import Entry, store_values
from agents.live import live_tool
from config.core.installation import read_live_stamp
from config.core.models import AuditEntry
from tests.support import builders
from tests.support.business import add_kind, stored

IMPORT = "/object-kinds/supplier/import"


@pytest.fixture
def owner(rest):
    return rest("owner", "operators")


@pytest.fixture
def kind(owner):
    return add_kind("supplier", {"1": "First"}, owner=owner.user)


@pytest.mark.parametrize(
    "data",
    [
        b"Code,Name,Active\n00420,M\xc3\xbcller,yes\n1.10,Old,no\n",
        "Suppliers\r\n\r\nID;Active;Label\r\n00420;TRUE;Müller\r\n;;\r\n1.10;0;Old".encode(
            "utf-16"
        ),
    ],
)
def test_codes_stay_text(owner, kind, data):
    answer = owner.post(IMPORT, data).body

    assert answer == {"added": 2, "changed": 0, "retired": 0, "unchanged": 0}
    assert stored(kind) == {"00420": ("Müller", True), "1": ("First", True), "1.10": ("Old", False)}


def test_a_workbook_is_read_by_the_named_headings_with_the_zeros_that_it_shows(owner, kind):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported today")
        sheet = book.add_worksheet("Vendors")
        sheet.write_row(0, 0, ["Vendor no.", "Vendor"])
        sheet.write(1, 0, 420, book.add_format({"num_format": "00000"}))
        sheet.write(1, 1, "Acme")

    assert "No column is headed “Code”" in owner.post(IMPORT, file.getvalue()).body["detail"]
    owner.post(f"{IMPORT}?code=vendor no.&label=Vendor&retire_others=true", file.getvalue())

    assert stored(kind) == {"00420": ("Acme", True), "1": ("First", False)}


def test_each_bad_row_is_named_and_nothing_is_added(owner, kind):
    rows = [
        "A,Fine,yes",
        ",No code,yes",
        "A,Other,yes",
        "B,Unsure,maybe",
        "1.23E+11,Rounded,yes",
        "C,Acme, Inc,yes",
        "D\u200b,Hidden,yes",
        "Total,7,yes",
    ]

    response = owner.post(IMPORT, "\n".join(["Code,Label,Active", *rows]).encode())

    assert response.status_code == 400
    assert [p.partition(":")[0] for p in response.body["problems"]] == [
        f"Row {number}" for number in range(3, 10)
    ]
    assert stored(kind) == {"1": ("First", True)}


def test_a_file_of_headings_alone_retires_nothing(owner, kind):
    assert owner.post(f"{IMPORT}?retire_others=true", b"Code,Label\n").status_code == 400
    assert stored(kind) == {"1": ("First", True)}


def test_many_values_are_one_audit_entry_and_are_read_again_only_when_they_change(kind):
    entries, before = (
        [Entry(f"{n:05}", "Supplier") for n in range(5000)],
        AuditEntry.objects.count(),
    )

    with CaptureQueriesContext(connection) as queries:
        store_values(kind, entries, actor=builders.TRUSTED, origin="suppliers.csv")
    held = values_of(kind)
    again = store_values(kind, entries, actor=builders.TRUSTED, origin="suppliers.csv")

    assert len(queries) < 50
    assert (AuditEntry.objects.count(), again.unchanged) == (before + 1, 5000)
    assert values_of(builders.change(kind, description="All of them")) is held


def test_an_earlier_list_does_not_stay_in_memory(agent):
    kind = add_kind(on=[("ledger.pay", "payee")])
    earlier = weakref.ref(live_tool(read_live_stamp(), "ledger.pay").declared[0].kind.values)

    store_values(kind, [Entry("US01")], actor=builders.TRUSTED, origin="a test")

    assert "US01" in live_tool(read_live_stamp(), "ledger.pay").declared[0].kind.values.labels
    gc.collect()
    assert earlier() is None
