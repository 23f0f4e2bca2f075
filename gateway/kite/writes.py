"""Place, modify and cancel. Each becomes a proposal on the order path, or a recorded denial."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gateway.api.exchange import Exchange
from gateway.errors import Unavailable
from gateway.ids import digest_of
from gateway.kite import forms
from gateway.kite.accounts import Accounts
from gateway.kite.call import Call, fields_in, refuse
from gateway.kite.chase import as_limit
from gateway.kite.marks import new_key
from gateway.kite.receipts import Receipts
from gateway.kite.replies import Reply, reply_to
from gateway.kite.retries import Retries
from gateway.pipeline.answers import Answer
from gateway.pipeline.order_log import log_order
from gateway.pipeline.proposal import Proposal
from gateway.refusals import Refused, unavailable
from gateway.sir.types import PlaceOrder

if TYPE_CHECKING:
    from gateway.wiring.core import Core

# Kite's clients give up after 7 seconds, which a proxy between can hide.
GIVEN_UP_SECONDS = 6.5


@dataclass(frozen=True)
class Writes:
    core: "Core"
    accounts: Accounts
    retries: Retries
    _receipts: Receipts = field(default_factory=Receipts)

    async def place(self, exchange: Exchange, call: Call) -> None:
        started, client_id, marks = time.perf_counter(), call.client_id, self.retries.marks
        try:
            sir = self._asked(call)
        except Refused as refusal:
            await self._deny(exchange, call, refusal, started)
            return
        proposal = Proposal.of(call.origin, client_id, sir, "-")
        fresh_key = new_key(proposal.fingerprint, call.origin.caller.key_id, proposal.strategy_id)
        try:
            # Or a caller who may not trade could disturb the marks of one who may.
            self.core.keyring.admit(proposal)
            mark = await self.retries.begin(client_id, fresh_key, partial(_is_heard, exchange, started))
        except (Refused, Unavailable) as failure:
            reasons = failure.reasons if isinstance(failure, Refused) else [unavailable(failure)]
            answer = await self.core.path.recorder.deny(_under(fresh_key, proposal), reasons)
            self.core.path.conclude(proposal, answer)
            await self._answer(exchange, call, answer, started)
            return
        is_in_doubt = True
        try:
            answer = await self.core.path.submit(_under(mark.key, proposal))
            is_heard = _is_heard(exchange, started)
            await self._answer(exchange, call, answer, started)
            if answer.status == "denied" and not answer.approval_id:
                # This attempt sent nothing, which settles nothing about an earlier one.
                is_in_doubt = mark.key != fresh_key
            elif is_heard and answer.status not in ("unknown", "in_progress"):
                is_in_doubt = False
                marks.record_answer(client_id, mark.key)
                left = GIVEN_UP_SECONDS - (time.perf_counter() - started)
                self._receipts.expect(
                    exchange.scope["connection"], left, partial(marks.reopen, client_id, mark.key)
                )
        finally:
            await marks.end(client_id, mark, is_in_doubt=is_in_doubt)

    async def change(self, exchange: Exchange, call: Call) -> None:
        """A modify gives whole new terms, so repeating it, like repeating a cancel, doubles nothing."""
        started, (variety, number) = time.perf_counter(), call.named
        is_cancel = exchange.scope["method"] == "DELETE"
        try:
            fields: forms.Fields = fields_in(
                call.query, call.body, forms.CANCEL_FIELDS if is_cancel else forms.MODIFY_FIELDS
            )
            forms.check_change(variety, number, fields, is_cancel=is_cancel)
            order = await self.accounts.of(call.client_id).find(number)
            order_id = order.order_id if order else number
            if order and not is_cancel:
                fields = await as_limit(self.core, fields, order.latest_ticket)
            sir = (
                forms.cancel_of(order_id, fields)
                if is_cancel
                else forms.modify_of(
                    order_id,
                    fields,
                    order.latest_ticket if order else None,
                    bool(order and order.at_market),
                    self.core.directory.instruments,
                )
            )
        except Refused as refusal:
            await self._deny(exchange, call, refusal, started)
            return
        except Unavailable as failure:
            await self._deny(exchange, call, Refused(unavailable(failure)), started)
            return
        answer = await self.core.path.submit(Proposal.of(call.origin, call.client_id, sir))
        await self._answer(exchange, call, answer, started)

    async def decline(self, exchange: Exchange, call: Call) -> None:
        try:
            refuse(call.named[0], "is a write that Pehra cannot vet, so it is not served")
        except Refused as refusal:
            await self._deny(exchange, call, refusal, time.perf_counter())

    def _asked(self, call: Call) -> PlaceOrder:
        fields = fields_in(call.query, call.body, forms.PLACE_FIELDS)
        return forms.place_of(call.named[0], fields, self.core.directory.instruments)

    def _reply(self, answer: Answer) -> Reply:
        return reply_to(answer, self.core.policy.pack)

    async def _deny(self, exchange: Exchange, call: Call, refusal: Refused, started: float) -> None:
        scope = exchange.scope
        asked = b"%s %s?%s\n%s" % (scope["method"].encode(), scope["raw_path"], call.query, call.body)
        answer = await self.core.path.recorder.deny_unparsed(call.origin, "", asked, refusal.reasons)
        await self._answer(exchange, call, answer, started)

    async def _answer(self, exchange: Exchange, call: Call, answer: Answer, started: float) -> None:
        reply = self._reply(answer)
        await exchange.reply(*reply)
        log_order(call.origin, answer, reply.status, started)


def _is_heard(exchange: Exchange, started: float) -> bool:
    return not exchange.has_left() and time.perf_counter() - started < GIVEN_UP_SECONDS


def _under(key: str, proposal: Proposal) -> Proposal:
    return replace(proposal, key=key, key_digest=digest_of(key.encode()))
