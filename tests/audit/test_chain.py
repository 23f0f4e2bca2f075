import json

import pytest

from audit.record import FIRST_LINK, Chain, next_link
from audit.verify import BrokenChain, verify_chains
from tests.audit.rig import note


def sealed(writer, count):
    chain = Chain(writer)
    rows = (json.loads(chain.seal(note(f"value {number}"))) for number in range(1, count + 1))
    return [(row["body"].encode(), row["hash"]) for row in rows]


def rewritten(records, index):
    """The record edited, with a hash that fits it."""
    body = records[index][0].replace(b"value", b"other")
    return body, next_link(bytes.fromhex(records[index - 1][1]), body).hex()


def test_whole_chains_pass_and_a_repeat_counts_once():
    first = sealed("a", 3)

    assert verify_chains([first[0], first[0], first[1], first[2], first[2], *sealed("b", 2)]) == 5


@pytest.mark.parametrize("index", [0, 1, 2])
def test_an_edit_is_caught(index):
    records = sealed("a", 3)
    records[index] = records[index][0].replace(b"value", b"other"), records[index][1]

    with pytest.raises(BrokenChain, match=f"record {index + 1} of writer a was altered"):
        verify_chains(records)


def test_an_edit_with_a_fitting_hash_is_caught_at_the_next_record():
    records = sealed("a", 3)

    with pytest.raises(BrokenChain, match="record 3 of writer a was altered"):
        verify_chains([records[0], rewritten(records, 1), records[2]])


def test_a_repeat_that_differs_is_caught():
    records = sealed("a", 2)

    with pytest.raises(BrokenChain, match="record 2 of writer a was altered"):
        verify_chains([*records, rewritten(records, 1)])


@pytest.mark.parametrize("index", [0, 1])
def test_a_gap_is_caught(index):
    records = sealed("b", 3)
    del records[index]

    with pytest.raises(BrokenChain, match=f"record {index + 1} of writer b is missing"):
        verify_chains([*sealed("a", 1), *records])


@pytest.mark.parametrize("body", [b"", b"\xff", b"{}", b'{"writer":"a","seq":0}'])
def test_a_row_that_is_no_record_is_caught(body):
    with pytest.raises(BrokenChain, match="not a record"):
        verify_chains([(body, next_link(FIRST_LINK, body).hex())])


def test_an_entry_that_cannot_be_sealed_leaves_no_hole():
    chain = Chain("a")
    with pytest.raises(UnicodeEncodeError):
        chain.seal(note("\ud800"))

    assert (chain.seq, chain.link) == (0, FIRST_LINK)


def test_no_nonce_comes_twice_though_they_are_drawn_in_bulk():

    nonces = {json.loads(body)["nonce"] for body, _ in sealed("w", 1000)}

    assert len(nonces) == 1000
    assert {len(bytes.fromhex(nonce)) for nonce in nonces} == {16}
