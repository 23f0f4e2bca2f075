"""Opens embedded ClickHouse, sized for a share of a small machine and not for a whole server."""

import importlib
import os
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import clickhouse_connect
from clickhouse_connect.driver import Client

_CONFIG = Path(__file__).with_suffix(".xml")
# By default each core has an arena, which keeps freed pages for five seconds. A shorter time costs page faults.
_ALLOCATOR = "dirty_decay_ms:2000,percpu_arena:disabled,narenas:1,prof:false"
# Compiling a query to machine code would bring all of LLVM into memory.
_SESSION = {"compile_expressions": 0, "compile_aggregate_expressions": 0, "compile_sort_description": 0}

_loading = threading.Lock()


def open_embedded(path: str, settings: Mapping[str, int | str]) -> Client:
    with _loading:
        if "chdb" not in sys.modules:
            _load_engine()
    return clickhouse_connect.get_client(
        interface="chdb",
        path=path,
        settings={**_SESSION, **settings},
        chdb_options={"config-file": str(_CONFIG)},
    )


def open_engine(path: str, settings: Mapping[str, int | str]) -> Any:
    """chdb's own connection, to a folder that `open_embedded` has opened."""
    engine = importlib.import_module("chdb").connect(
        f"{os.path.realpath(path)}?{urlencode({'config-file': _CONFIG})}"
    )
    for name, value in {**_SESSION, **settings}.items():
        engine.query(f"SET {name} = '{value}'")
    return engine


def _load_engine() -> None:
    os.environ.setdefault("JE_MALLOC_CONF", _ALLOCATOR)
    # chdb imports Arrow if it can, for formats that the journal does not use.
    hides_arrow = "pyarrow" not in sys.modules
    if hides_arrow:
        sys.modules["pyarrow"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("chdb.state.sqlitelike")
    finally:
        if hides_arrow:
            del sys.modules["pyarrow"]
