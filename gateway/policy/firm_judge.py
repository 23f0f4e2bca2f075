"""Applies a firm's controls after the shipped ones. It can add reasons to a verdict and never remove one.

They run in this process under either engine, in a Wasm instance of their own with a fixed amount of fuel. So
a control that loops or traps cannot take an engine out of service, and a cancel or an exit never runs it.
"""

import msgspec

from gateway.errors import CannotStart, Unavailable
from gateway.policy.pack import Pack
from gateway.policy.reasons import FIRM_CONTROLS_FAILED
from gateway.policy.verdict import Verdict
from gateway.policy.wasm_judge import WasmJudge

# About one Wasm instruction each. Unlike a time limit, it gives the same verdict on a busy machine.
FUEL = 20_000_000


class _Order(msgspec.Struct):
    exit: object = None


class _Request(msgspec.Struct):
    op: object = None
    order: _Order | None = None


_decode_request = msgspec.json.Decoder(_Request).decode


class FirmJudge:
    def __init__(self, pack: Pack) -> None:
        self._revision = pack.revision
        self._names = pack.firm.names if pack.firm else ()
        try:
            self._judge = WasmJudge(pack.firm, FUEL) if pack.firm else None
        except Unavailable as failure:
            raise CannotStart(f"The firm's controls cannot be loaded: {failure.detail}") from failure

    def tighten(self, shipped: Verdict, facts: bytes) -> Verdict:
        if self._judge is None:
            return shipped
        if _is_cancel_or_exit(facts):
            own = Verdict(True, self._revision, (), list(self._names))
        else:
            try:
                own = self._judge.decide(facts)
            except Unavailable:
                own = Verdict(False, self._revision, (FIRM_CONTROLS_FAILED,), [])
        reasons, warnings = shipped.reasons, shipped.warnings
        if shipped.hold and not own.allow:
            reasons, warnings = (), warnings + reasons
        return Verdict(
            shipped.allow and own.allow,
            self._revision,
            reasons + own.reasons,
            shipped.skipped + own.skipped,
            warnings + own.warnings,
            shipped.hold and own.allow,
        )


def _is_cancel_or_exit(facts: bytes) -> bool:
    try:
        request = _decode_request(facts)
    except msgspec.DecodeError:
        return False
    return request.op == "CANCEL_ORDER" or (request.order is not None and request.order.exit is True)
