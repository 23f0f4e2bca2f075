"""One compiled module, turned from inputs into verdicts."""

import msgspec

from gateway.errors import Unavailable
from gateway.policy.pack import Pack
from gateway.policy.verdict import Evaluation, Verdict, read_verdict
from gateway.policy.wasm_instance import WasmFailure, WasmInstance, compile_module

PLAIN_ANSWERS_KEPT = 256

_decode_results = msgspec.json.Decoder(list[Evaluation]).decode


class WasmJudge:
    """Raises `Unavailable` rather than guess. With `fuel`, each decision is cut short once it has used it."""

    def __init__(self, pack: Pack, fuel: int | None = None) -> None:
        self._pack = pack
        self._fuel = fuel
        # An allow with no warning has nothing of its input in it, so a few such answers keep recurring.
        self._plain: dict[bytes, Verdict] = {}
        try:
            self._compiled = compile_module(pack.wasm, metered=fuel is not None)
            self._instance: WasmInstance | None = WasmInstance(*self._compiled, fuel)
        except WasmFailure as failure:
            raise Unavailable("policy", str(failure)) from failure

    def decide(self, facts: bytes) -> Verdict:
        try:
            if self._instance is None:
                self._instance = WasmInstance(*self._compiled, self._fuel)
            answer = self._instance.evaluate(facts)
            if verdict := self._plain.get(answer):
                return verdict
            results = _decode_results(answer)
        except (WasmFailure, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as failure:
            # A call that was cut short may have left the instance's memory in any state.
            self._instance = None
            raise Unavailable("policy", str(failure)) from failure
        verdict = read_verdict(self._pack, results[0] if len(results) == 1 else Evaluation(), facts)
        if verdict.allow and not verdict.warnings and len(self._plain) < PLAIN_ANSWERS_KEPT:
            self._plain[answer] = verdict
        return verdict

    def release(self) -> None:
        self._instance = None
