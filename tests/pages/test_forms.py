import pytest

from agents.business.live import Reach, Values
from agents.pages.components import Form
from agents.pages.forms import PageForm

ENTITIES = Values({"DE01": "Acme GmbH", "FR01": "Acme SARL", "00420": "Acme Prague"})
EUROS = {"type": "money", "currency": "EUR", "minimum": "0.01", "maximum": "1e17"}
MARCH = {"type": "date", "minimum": "2027-03-01", "maximum": "2027-03-31"}
ENTITY = {"type": "object", "object_kind": "entity"}


def filled(field, typed):
    designed = Form(name="f", title="Do it", fields=[{"name": "it", "label": "It", **field}])
    reach = Reach(ENTITIES, None, [frozenset({"DE01", "00420"})])
    return PageForm(designed, reach_of=lambda _: reach, name_of_file={}.get, data={"it": typed})


@pytest.mark.parametrize(
    ("field", "typed", "sent"),
    [
        (EUROS, "1234567890123456.78", "1234567890123456.78 EUR"),
        (EUROS, " €1,200.50 ", "1200.50 EUR"),
        (EUROS, "1.200,50 EUR", "1200.50 EUR"),
        (EUROS, "1,200", "1200 EUR"),
        (EUROS, "12,5", "12.5 EUR"),
        (EUROS, "\uff11\uff12\uff0e\uff15", "12.5 EUR"),
        ({"type": "money", "currency": "KWD"}, "1.200", "1.200 KWD"),
        ({"type": "money"}, "(5) GBP", "-5 GBP"),
        (MARCH, "2027-03-31", "2027-03-31"),
        (ENTITY, "00420", "Acme Prague (00420)"),
        (ENTITY, "acme gmbh", "Acme GmbH (DE01)"),
        ({"multiline": True, "maximum": "7"}, "a\r\nIt: b", "a\n  It: b"),
    ],
)
def test_answers_are_sent_in_one_plain_form(field, typed, sent):
    form = filled(field, typed)

    assert form.errors == {}
    assert form.as_message() == f"Do it\n\nIt: {sent}"


@pytest.mark.parametrize(
    ("field", "typed", "why"),
    [
        ({"required": True}, "  ", "required"),
        ({"maximum": "3"}, "four", "at most 3"),
        ({}, "a\0b", "Null"),
        (EUROS, "0", "The least is 0.01"),
        (EUROS, "100000000000000000.01", "The most is 100000000000000000"),
        (EUROS, "1.200", "could be 1.200 or 1200"),
        (EUROS, "$5", "is in EUR"),
        (EUROS, "NaN", "Write an amount"),
        (EUROS, "5%", "Write an amount"),
        (MARCH, "2027-04-01", "The latest is 2027-03-31"),
        (MARCH, "03/04/2027", "Write a date"),
        ({"type": "choice", "choices": ["Air", "Sea"]}, "Rail", "valid choice"),
        (ENTITY, "FR01", "that you may use"),
        ({"type": "file"}, "8d3f4a52-0c0e-4f0b-9d57-0d6d2b7f6a11", "no such file"),
    ],
)
def test_a_bad_answer_is_refused_with_its_cause(field, typed, why):
    assert why in filled(field, typed).errors["it"][0]
