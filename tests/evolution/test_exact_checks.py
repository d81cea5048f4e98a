from decimal import Decimal

import pytest

from evolution.evaluation.arguments import are_alike
from evolution.evaluation.checks import run_checks
from evolution.evaluation.shapes import Check


def passes(answer, **check):
    return run_checks([Check(**check)], answer, [], {})[0]["passed"]


@pytest.mark.parametrize(
    ("answer", "value", "expected"),
    [
        ("It is $1,234.50.", "1234.5", True),
        ("1.234,50 EUR", "1234.5", True),
        ("1\u00a0234,50", "1234.5", True),
        ("CHF 1'234.50", "1234.5", True),
        ("1,23,456", "123456", True),
        ("余额为1,234元", "1234", True),
        ("1,234", "234", False),
        ("1,234", "1.234", False),
        ("12,5", "12.5", True),
        ("-$40", "-40", True),
        ("-40", "40", False),
        ("(40.00)", "-40", True),
        ("INV-40", "-40", False),
        ("1400", "40", False),
        ("the balance is (120.00)", "120", False),
        ("(EUR 120.00)", "-120", True),
        ("120.00-", "120", False),
        ("120.00-", "-120", True),
        ("(120 bills)", "120", True),
        ("INV-120 is open", "120", False),
        ("INV/2026/120", "120", False),
        ("#120, 00120, 120A", "120", False),
        ("F6 1 120,00", "120", False),
        ("F6 1 120,00", "1120", True),
        ("F6 120,00", "120", True),
        ("F6 120,00", "6", False),
        ("1 000 050,00", "1000050", True),
        ("1\u2019050", "1050", True),
        ("due 2026-03-15", "15", False),
        ("due 2026-03-15", "2026", False),
        ("2026-03-15T10:15:00Z", "15", False),
        ("15.03.2026 or 3/15/26", "15", False),
        ("15 March 2026 or March 15, 2026", "15", False),
        ("March 15, 2026", "2026", False),
        ("2026年3月15日", "15", False),
        ("at 14:15 or 15:00", "15", False),
        ("at 3 pm", "3", False),
        ("On 2026-03-15 120.00 was due", "120", True),
        ("March 120.00", "120", True),
        ("EUR120", "120", True),
        ("EUR-120", "-120", True),
        ("120EUR", "120", True),
        ("a 30-day term", "30", True),
        ("10-20 days", "20", True),
        ("**0.05**", "0.05", True),
        (".05", "0.05", True),
        ('{"total":120}', "120", True),
        ("No idea", "0", False),
    ],
)
def test_a_number_is_found_however_it_is_written(answer, value, expected):
    assert passes(answer, number={"value": Decimal(value)}) is expected


def test_the_tolerance_includes_its_edge():
    number = {"value": Decimal("0.3"), "tolerance": Decimal("0.1")}
    assert passes("0.4", number=number)
    assert not passes("0.41", number=number)


def test_contains_ignores_case_and_spacing():
    assert passes("Paid  to\nACME", contains="to acme")
    assert not passes("Paid", contains="acme")


def test_a_schema_check_reads_json_in_a_code_fence():
    schema = {"type": "object", "required": ["total"]}
    assert passes('```json\n{"total": 1}\n```', json_schema=schema)
    assert not passes("{}", json_schema=schema)
    assert not passes("total", json_schema=schema)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2026-03-15", "F9"),
        ("date", "2028-02-29", "2026-02-29"),
        ("date-time", "2026-03-15T00:00:00Z", "2026-13-15T10:00:00Z"),
        ("time", "00:00:00+01:00", "25:00:00Z"),
        ("duration", "P1DT2H", "P"),
        ("email", "payables@example.com", "@"),
        ("hostname", "example.com", "a b"),
        ("uri", "https://example.com/a", "F9"),
        ("uuid", "12345678-1234-1234-1234-123456789012", "F9"),
    ],
)
def test_a_schema_check_enforces_formats(name, good, bad):
    schema = {"properties": {"d": {"format": name}}}
    assert passes(f'{{"d": "{good}"}}', json_schema=schema)
    assert not passes(f'{{"d": "{bad}"}}', json_schema=schema)


@pytest.mark.parametrize(
    ("recorded", "given", "expected"),
    [
        ({"a": 4711}, {"a": "F13"}, False),
        ({"a": 4711}, {"a": "4711"}, True),
        ({"a": [{"b": "40.00"}]}, {"a": [{"b": 40}]}, True),
        ({"a": "Northsea Lines"}, {"a": " northsea  lines"}, True),
        ({}, {"a": None, "limit": 10}, True),
        ({}, {"limit": 11}, False),
        ({"a": "1"}, {}, False),
        ({"a": "0042"}, {"a": 42}, False),
        ({"a": "4711.10"}, {"a": "4711.1"}, False),
        ({"a": True}, {"a": 1}, False),
    ],
)
def test_which_arguments_a_recording_answers(recorded, given, expected):
    assert are_alike(recorded, given, {"properties": {"limit": {"default": 10}}}) is expected
