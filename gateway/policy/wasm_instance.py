"""One instance of a compiled pack, called through OPA's one-shot `opa_eval` ABI.

`Func.__call__` in wasmtime-py costs more than the whole policy, so the call itself goes straight to
wasmtime's C API. That touches private names, which is why wasmtime is pinned to one major version.
"""

import ctypes
import struct
from functools import lru_cache

import msgspec
import wasmtime
from wasmtime import _ffi

from gateway.policy.compiler import ENTRYPOINT

INPUT_BYTES_MAX = 1 << 20
_PAGES_AT_START = 32
_PAGES_MAX = 2048
_FUEL_TO_START = 1 << 32
_ARGUMENT_COUNT = 7
_SLOT_BYTES = ctypes.sizeof(_ffi.wasmtime_val_raw_t)
_ARGUMENTS = struct.Struct("<" + f"i{_SLOT_BYTES - 4}x" * _ARGUMENT_COUNT)
_RESULT = struct.Struct("<I")
_JSON_OUTPUT = 0

# PYFUNCTYPE keeps the GIL. Winning it back from a busy thread would take far longer than the call.
_call_unchecked = ctypes.PYFUNCTYPE(
    ctypes.POINTER(_ffi.wasmtime_error_t),
    ctypes.c_void_p,
    ctypes.c_void_p,
    ctypes.c_void_p,
    ctypes.c_size_t,
    ctypes.c_void_p,
)(("wasmtime_func_call_unchecked", _ffi.dll))


class WasmFailure(Exception):
    """The module could not be loaded, or gave no answer. An instance that raised this is not used again."""


# A change of the firm's controls leaves the shipped module as it was.
@lru_cache(maxsize=4)
def compile_module(wasm: bytes, *, metered: bool = False) -> tuple[wasmtime.Engine, wasmtime.Module]:
    config = wasmtime.Config()
    config.consume_fuel = metered
    # An instance keeps the address of its memory.
    config.memory_may_move = False
    engine = wasmtime.Engine(config)
    try:
        return engine, wasmtime.Module(engine, wasm)
    except wasmtime.WasmtimeError as error:
        raise WasmFailure(str(error)) from error


class WasmInstance:
    """Not for use from several threads. A metered module needs `fuel`, which each call gets afresh."""

    def __init__(self, engine: wasmtime.Engine, module: wasmtime.Module, fuel: int | None = None) -> None:
        self._store = wasmtime.Store(engine)
        self._fuel = fuel
        self._bytes_seen = 0
        if fuel is not None:
            self._store.set_fuel(_FUEL_TO_START)
        try:
            self._instantiate(engine, module)
        except (wasmtime.WasmtimeError, wasmtime.Trap) as error:
            raise WasmFailure(str(error)) from error

    @property
    def memory_bytes(self) -> int:
        return self._memory.data_len(self._store)

    def evaluate(self, facts: bytes) -> bytes:
        size = len(facts)
        if size > INPUT_BYTES_MAX:
            raise WasmFailure(f"the input is larger than {INPUT_BYTES_MAX} bytes")
        if self._fuel is not None:
            self._store.set_fuel(self._fuel)
        ctypes.memmove(self._base + self._input, facts, size)
        # Passing the same heap address each time frees all that the last call allocated.
        _ARGUMENTS.pack_into(
            self._slots, 0, 0, self._entrypoint, self._data, self._input, size, self._heap, _JSON_OUTPUT
        )
        error = _call_unchecked(*self._call)
        if error:
            raise WasmFailure(str(wasmtime.WasmtimeError._from_ptr(error)))
        if self._trap:
            trap = wasmtime.Trap._from_ptr(self._trap)
            raise WasmFailure(f"the policy trapped: {trap.message.strip().splitlines()[-1].strip()}")
        return self._string_at(_RESULT.unpack_from(self._slots)[0])

    def _instantiate(self, engine: wasmtime.Engine, module: wasmtime.Module) -> None:
        store = self._store
        limits = wasmtime.Limits(_PAGES_AT_START, _PAGES_MAX)
        self._memory = wasmtime.Memory(store, wasmtime.MemoryType(limits))
        self._base = ctypes.addressof(self._memory.data_ptr(store).contents)
        linker = wasmtime.Linker(engine)
        linker.define(store, "env", "memory", self._memory)
        linker.define_unknown_imports_as_traps(module)
        self._exports = linker.instantiate(store, module).exports(store)

        if (builtins := self._dump("builtins")) != b"{}":
            raise WasmFailure(f"the policy uses built-ins that Wasm lacks: {builtins.decode()}")
        self._entrypoint = msgspec.json.decode(self._dump("entrypoints"), type=dict[str, int])[ENTRYPOINT]
        self._input = self._function("opa_malloc")(store, INPUT_BYTES_MAX)
        self._memory.write(store, b"{}", self._input)
        self._data = self._function("opa_json_parse")(store, self._input, 2)
        self._heap = self._function("opa_heap_ptr_get")(store)
        self._prepare_call()

    def _prepare_call(self) -> None:
        self._opa_eval = self._function("opa_eval")
        signature = self._opa_eval.type(self._store)
        # The unchecked call trusts its caller on this.
        if [str(kind) for kind in (*signature.params, *signature.results)] != ["i32"] * (_ARGUMENT_COUNT + 1):
            raise WasmFailure("opa_eval has an unexpected signature")
        self._slots = (_ffi.wasmtime_val_raw_t * _ARGUMENT_COUNT)()
        self._trap = ctypes.POINTER(_ffi.wasm_trap_t)()
        self._call = (
            ctypes.addressof(self._store._context().contents),
            ctypes.addressof(self._opa_eval._func),
            ctypes.addressof(self._slots),
            _ARGUMENT_COUNT,
            ctypes.addressof(self._trap),
        )

    def _function(self, name: str) -> wasmtime.Func:
        function = self._exports.get(name)
        if not isinstance(function, wasmtime.Func):
            raise WasmFailure(f"the module does not export {name}")
        return function

    def _dump(self, name: str) -> bytes:
        value = self._function(name)(self._store)
        return self._string_at(self._function("opa_json_dump")(self._store, value))

    def _string_at(self, address: int) -> bytes:
        # Memory only grows, and asking its size is slow.
        if address >= self._bytes_seen:
            self._bytes_seen = self.memory_bytes
        if not 0 < address < self._bytes_seen:
            raise WasmFailure("the answer lies outside the module's memory")
        return ctypes.string_at(self._base + address)
