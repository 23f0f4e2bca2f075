import pytest

from brokers.money import format_money, to_money


@pytest.mark.parametrize(
    ("text", "amount"), [("0.00", 0), ("1495.10", 14_951_000), ("87.0025", 870_025), ("-0.05", -500)]
)
def test_money_is_read_and_written_exactly(text, amount):
    assert (to_money(text), format_money(amount)) == (amount, text)


@pytest.mark.parametrize("text", ["99725.05000000002", "99725.04999999998"])
def test_a_brokers_float_noise_is_rounded_away(text):
    assert to_money(text) == 997_250_500
