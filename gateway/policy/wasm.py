"""The default engine: the pack compiled to Wasm and run in this process."""

import msgspec

from gateway.errors import CannotStart, Unavailable
from gateway.policy.engine import probe
from gateway.policy.pack import Pack
from gateway.policy.verdict import Evaluation, Verdict, read_verdict
from gateway.policy.wasm_instance import WasmFailure, WasmInstance, compile_module

_decode_results = msgspec.json.Decoder(list[Evaluation]).decode


class WasmEngine:
    def __init__(self, pack: Pack) -> None:
        self.problem: str | None = None
        self._pack = pack
        try:
            self._compiled = compile_module(pack.wasm)
            self._instance: WasmInstance | None = WasmInstance(*self._compiled)
        except WasmFailure as failure:
            raise CannotStart(f"The policy pack cannot be loaded: {failure}") from failure

    async def decide(self, facts: bytes) -> Verdict:
        try:
            if self._instance is None:
                self._instance = WasmInstance(*self._compiled)
            results = _decode_results(self._instance.evaluate(facts))
        except (WasmFailure, msgspec.DecodeError) as failure:
            # A call that was cut short may have left the instance's memory in any state.
            self._instance = None
            raise Unavailable("policy", str(failure)) from failure
        return read_verdict(self._pack, results[0] if len(results) == 1 else Evaluation(), facts)

    async def maintain(self) -> None:
        try:
            await probe(self.decide)
        except Unavailable as failure:
            self.problem = failure.detail
            raise
        self.problem = None

    async def close(self) -> None:
        self._instance = None
