import pytest

from gateway.errors import Unavailable
from gateway.policy.wasm_instance import INPUT_BYTES_MAX
from tests.policy.facts import PLACE, changed, encoded

UNREADABLE = {
    "empty": b"",
    "cut_short": encoded(PLACE)[:-20],
    "not_utf8": encoded(changed(PLACE, {"client.status": "?"})).replace(b"?", b"\xff"),
    "too_large": encoded(changed(PLACE, {"order.symbol": "A" * INPUT_BYTES_MAX})),
}


@pytest.mark.parametrize("name", UNREADABLE)
async def test_an_unreadable_input_gets_no_verdict_and_does_not_spoil_the_next(wasm, name):
    assert (await wasm.decide(encoded(PLACE))).allow

    with pytest.raises(Unavailable):
        await wasm.decide(UNREADABLE[name])

    assert (await wasm.decide(encoded(PLACE))).allow
