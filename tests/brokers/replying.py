"""An adaptor on a line that gives set replies, with no socket."""

from json import dumps

from brokers.line import Line


class Replying:
    """`reply` is a body, or a function from the call to one. Anything but text is sent as JSON."""

    def __init__(self, adaptor, listings, reply=None, status=200):
        self.reply, self.status, self.calls = reply, status, []
        self._adaptor, self._listings = adaptor, listings
        self.orders = adaptor.orders(listings)

    @property
    def reader(self):
        """A new one each time, so that no read waits for its turn."""
        return self._adaptor.reader(self._line())

    @property
    def logins(self):
        return self._adaptor.logins(self._line())

    def outcome(self, instruction):
        return self.orders.outcome(instruction, self.status, _text(self.reply))

    def _line(self):
        addresses = self._adaptor.addresses_under("http://127.0.0.1")
        return _SetLine(self._respond, addresses, self._listings, self._adaptor.abilities.quote_gap_seconds)

    def _respond(self, call):
        self.calls.append(call)
        body = _text(self.reply(call) if callable(self.reply) else self.reply).encode()
        return self.status, body


class _SetLine(Line):
    async def request(self, egress, call, reply):
        reply.status, reply.body = self.sessions(call)


def _text(reply):
    return reply if isinstance(reply, str) else dumps(reply)
