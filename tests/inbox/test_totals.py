import pytest
from django.utils.html import strip_tags

from agents.rules.field_names import is_amount
from config.core import exact_json
from sessions.approvals.totals import totals_of
from sessions.models import ToolCall


def totals(*arguments):
    return totals_of(ToolCall(tool="pay", arguments=exact_json.loads(text)) for text in arguments)


def figures(*arguments):
    return [(strip_tags(t.field), strip_tags(t.currency or ""), t.net) for t in totals(*arguments)]


def test_every_digit_counts_and_identifiers_are_not_added():
    assert figures(
        '{"account": 6200001, "amount": 123456789012345678901234567890.1}',
        '{"account": 6200002, "amount": "0.20"}',
    ) == [("amount", "", "123,456,789,012,345,678,901,234,567,890.30")]


@pytest.mark.parametrize(
    ("amount", "shown"), [("1200", "1,200"), ("1200.1", "1,200.10"), ("0.125", "0.125")]
)
def test_money_never_has_one_decimal(amount, shown):
    assert figures(f'{{"amount": {amount}}}') == [("amount", "", shown)]


@pytest.mark.parametrize(
    "path", ["netAmount", "amount.value", "amount_cents", "lines[].fee", "金额"]
)
def test_names_of_amounts(path):
    assert is_amount(path)


@pytest.mark.parametrize("path", ["fee_account", "cost_center", "unit_price", "amount.id", "value"])
def test_names_that_only_look_like_amounts(path):
    assert not is_amount(path)


def test_currencies_are_never_added_together_wherever_they_are_named():
    assert figures(
        '{"amount": 1, "currency": "EUR"}',
        '{"amount": 2, "currency": "EUR"}',
        '{"amount": 4, "payee": {"currency": "USD"}}',
        '{"amount": 8}',
        '{"currency": "EUR", "lines": [{"amount": 16}, {"amount": 32, "currency": "JPY"}]}',
    ) == [
        ("amount", "", "8"),
        ("amount", "EUR", "3"),
        ("amount", "USD", "4"),
        ("lines[].amount", "EUR", "16"),
        ("lines[].amount", "JPY", "32"),
    ]


def test_negative_and_unreadable_amounts_are_called_out():
    [total] = totals('{"amount": 90000}', '{"amount": -89990}', '{"amount": "12,50"}')

    assert (total.net, total.positive, total.negative) == ("10", "90,000", "-89,990")
    assert (total.negative_count, total.unreadable_count) == (1, 1)


def test_an_amount_named_by_its_currency_counts_and_the_price_of_one_piece_does_not():
    arguments = {"amount_usd": 90_000, "lines": [{"price": 10, "quantity": 500}]}

    [total] = totals_of([ToolCall(tool="pay", arguments=arguments)] * 2)

    assert total.net == "180,000"
