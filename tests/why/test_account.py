"""The account of chains that only a crash or a later version would leave."""

import json

import pytest

from gateway.why.account import explain
from gateway.why.chain import Chain, read_record
from tests.stored import released_data

ALLOW = next(json.loads(row["body"]) for row in released_data.rows() if row["verdict"] == "allow")


def answer(*later, sees_firm=True):
    records = [ALLOW, *(ALLOW | {"verdict": "", "kind": kind, "data": data} for kind, data in later)]
    chain = Chain(ALLOW["client_id"], [read_record(json.dumps(each).encode()) for each in records])
    return explain(chain, {}, sees_firm)


def test_an_allow_with_no_outcome_is_not_said_to_have_been_sent():
    told = answer()

    assert told["state"] == "unknown"
    assert "whether it reached the broker is unknown" in told["account"][0]


@pytest.mark.parametrize(("result", "words"), [("not_sent", "was not sent"), ("unknown", "unknown outcome")])
def test_an_allow_is_told_by_its_outcome(result, words):
    told = answer(("outcome", {"outcome": {"result": result}}))

    assert (told["state"], words in told["account"][0]) == (result, True)


def test_a_kind_from_a_later_version_is_shown_and_its_content_only_to_the_firm():
    later = "order_sliced", {"with": "DEMO2"}

    for_staff, for_client = answer(later), answer(later, sees_firm=False)

    assert for_client["steps"][1]["title"] == "Order sliced"
    assert ("DEMO2" in json.dumps(for_staff), "DEMO2" in json.dumps(for_client)) == (True, False)
