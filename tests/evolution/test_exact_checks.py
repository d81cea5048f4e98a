from decimal import Decimal

import pytest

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
