import json
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from gateway.drill.calls import modify, place
from gateway.refusals import Refused
from gateway.sir.parse import parse_sir
from gateway.sir.schema import EXAMPLES, sir_schema
from tests.gate.fuzz import spoiled

SCHEMA = Draft202012Validator(sir_schema())
OPTIONAL = ("trigger_price", "validity", "algo_id", "provenance", "intended_duplicate")
# The schema does not state the range of a price in text or the decimals of a number, and calls 1.0 an integer.
BEYOND_THE_SCHEMA = re.compile(r"above 0 and at most|Pehra does not round|should be a valid integer")


def test_the_schema_is_valid_and_closes_every_object():
    Draft202012Validator.check_schema(SCHEMA.schema)

    assert {shape["additionalProperties"] for shape in SCHEMA.schema["$defs"].values()} == {False}


@settings(max_examples=600)
@given(st.sampled_from(list(EXAMPLES.values())).flatmap(lambda sir: spoiled(sir, OPTIONAL)))
@example(place(order_type="SL"))
@example(place(order_type="SL", trigger_price=None))
@example(place(trigger_price="1490"))
@example(place(trigger_price=None))
@example(modify("x"))
@example(modify("x", quantity=None))
@example(modify("x", quantity=None, trigger_price=1))
def test_the_schema_and_the_parser_agree(sir):
    text = json.dumps(sir)
    try:
        parse_sir(text.encode())
    except Refused as refusal:
        assert not SCHEMA.is_valid(sir) or "NaN" in text or BEYOND_THE_SCHEMA.search(str(refusal))  # noqa: PT017
    else:
        assert SCHEMA.is_valid(sir)
