import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from agents.models import LanguageModel
from config.core import audit
from config.core.edits import acting_as
from config.core.installation import read_live_stamp
from config.core.models import AuditEntry, AuditHead
from config.core.versioned import StaleSave
from tests.support.builders import add_model, change, person

pytestmark = pytest.mark.django_db


@pytest.fixture
def chain():
    row = add_model("http://127.0.0.1:1/v1")
    for seconds in range(1, 5):
        change(row, timeout_seconds=seconds)
    assert audit.verify_chain().length == 5


def entry(number):
    return AuditEntry.objects.filter(number=number)


@pytest.mark.parametrize(
    ("tamper", "finding"),
    [
        (lambda: entry(3).update(actor="someone"), "Entry 3 was altered"),
        (lambda: entry(2).update(payload={"subject": "other"}), "Entry 2 was altered"),
        (lambda: entry(2).update(payload=None), "Entry 2 was altered"),
        (lambda: entry(4).update(at="2020-01-01T00:00Z"), "Entry 4 was altered"),
        (lambda: entry(1).delete(), "Entry 1 is missing"),
        (lambda: entry(3).delete(), "Entry 3 is missing"),
        (lambda: entry(5).delete(), "Entry 5 is missing"),
        (lambda: AuditEntry.objects.all().delete(), "Entry 1 is missing"),
    ],
)
def test_verify_audit_names_the_first_bad_entry(chain, tamper, finding):
    tamper()

    with pytest.raises(CommandError, match=finding):
        call_command("verify_audit")


def test_cutting_the_end_off_shows_even_after_the_chain_has_grown_again(chain):
    entry(5).delete()
    AuditHead.objects.update(length=4, last_hash=entry(4).get().hash)
    change(LanguageModel.objects.get(), timeout_seconds=9)

    with pytest.raises(audit.BrokenChain, match="head of the chain was altered"):
        audit.verify_chain()


def test_an_edit_is_recorded_with_who_before_and_after():
    row, stamp = add_model("http://127.0.0.1:1/v1"), read_live_stamp()

    with acting_as("integrator"):
        change(row, timeout_seconds=5)

    last = AuditEntry.objects.first()
    assert (last.actor, last.action) == ("integrator", "languagemodel.changed")
    assert (last.payload["before"], last.payload["after"]) == (
        {"timeout_seconds": 120},
        {"timeout_seconds": 5},
    )
    assert read_live_stamp() != stamp


def test_joining_a_group_is_recorded():
    person("approver", "treasury")

    assert AuditEntry.objects.first().payload == {"subject": "approver", "added": ["treasury"]}


def test_a_stale_save_is_refused():
    mine = add_model("http://127.0.0.1:1/v1")
    change(LanguageModel.objects.get(), timeout_seconds=5)

    with pytest.raises(StaleSave):
        mine.save()
    assert LanguageModel.objects.get().timeout_seconds == 5


def test_a_secret_is_in_no_table_in_the_clear():
    change(add_model("http://127.0.0.1:1/v1", api_key="sk-first"), api_key="sk-second")

    assert LanguageModel.objects.get().api_key == "sk-second"
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            rows = str(cursor.fetchall())
            assert "sk-first" not in rows
            assert "sk-second" not in rows
