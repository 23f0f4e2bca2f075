"""A command that comes straight after a start. No gateway runs."""

from types import SimpleNamespace

import pytest

from gateway.cli import broker_login, patience


def test_a_login_asks_for_nothing_until_the_journal_has_been_checked(monkeypatch):
    journal = ["ok", "it has not been checked yet", "it has not been checked yet"]

    def call(_, path, *__):
        if path != "/readyz":
            raise LookupError
        return {"parts": {"postgres": "ok", "redis": "ok", "journal": journal.pop()}}

    remote = SimpleNamespace(call=call, whereabouts=SimpleNamespace(folder=None))
    monkeypatch.setattr(patience, "LOOK_SECONDS", 0.001)
    monkeypatch.setattr(broker_login, "private_remote", lambda *_: remote)
    monkeypatch.setattr("gateway.cli.signing_in.sign_in_if_needed", lambda *_: None)
    with pytest.raises(LookupError):
        broker_login.login("C1")

    assert journal == []
