import json
import traceback

import pytest
from msgspec.structs import replace

from brokers.errors import ReadFailed
from tests.brokers.kite import LOGIN, summary

TOKEN = LOGIN.access_token
ECHOES = [
    (403, json.dumps({"status": "error", "error_type": "TokenException", "message": f"Bad {TOKEN}"})),
    (502, f"<html>Authorization: token DEMO1:{TOKEN}</html>"),
    (200, json.dumps({"status": TOKEN, "data": []})),
]


@pytest.mark.parametrize("token", [TOKEN, ""])
async def test_an_ended_login_is_reported_as_expired(kite, sim, token):
    await sim.control("sessions", client="DEMO1")
    login = replace(LOGIN, access_token=token)

    outcome, _ = await kite.send(login=login)
    with pytest.raises(ReadFailed) as failure:
        await kite.read("orders", login)

    assert summary(outcome) == ("rejected", "SESSION_EXPIRED")
    assert failure.value.error.code == "SESSION_EXPIRED"


@pytest.mark.parametrize(("status", "body"), ECHOES, ids=["refusal", "page", "nonsense"])
async def test_a_token_that_the_broker_echoes_is_in_no_wire_or_error(canned, status, body):
    canned.status, canned.body = status, body

    outcome, wire = await canned.kite.send()
    with pytest.raises(ReadFailed) as failure:
        await canned.kite.read("orders")

    assert "[removed]" in wire.reply
    assert TOKEN not in repr((outcome, wire, traceback.format_exception(failure.value)))


async def test_the_token_is_not_in_a_good_writes_record_or_a_printed_login(kite):
    assert TOKEN not in repr((await kite.send(), LOGIN))


async def test_a_token_that_cannot_go_in_a_header_fails_like_any_other_read(kite):
    with pytest.raises(ReadFailed) as failure:
        await kite.read("orders", replace(LOGIN, access_token=f"{TOKEN}\n"))

    assert TOKEN not in repr(traceback.format_exception(failure.value))
