"""SIR as JSON Schema, for constrained decoding."""

from typing import Any

from pydantic import TypeAdapter

from gateway.sir.types import Sir

_ORDER_ID = "01a0c4e1b2c39f7d5a1e44c08b6d2f31"
_BUY = {"exchange": "NSE", "symbol": "INFY", "side": "BUY", "quantity": 10, "product": "MIS"}

_PRICES_NEEDED = {
    "LIMIT": ["limit_price"],
    "SL": ["limit_price", "trigger_price"],
    "MARKET": [],
    "SL-M": ["trigger_price"],
}

EXAMPLES: dict[str, dict[str, Any]] = {
    "place": {
        "op": "PLACE_ORDER",
        "args": _BUY | {"order_type": "LIMIT", "limit_price": "1495.00"},
        "provenance": {"user_message": "Buy 10 Infosys if it dips to 1495", "strategy_id": "dip-1"},
    },
    "stop": {
        "op": "PLACE_ORDER",
        "args": _BUY | {"side": "SELL", "order_type": "SL", "trigger_price": "1470", "limit_price": "1465"},
    },
    "market": {"op": "PLACE_ORDER", "args": _BUY | {"order_type": "MARKET", "market_protection": "0.5"}},
    "modify": {
        "op": "MODIFY_ORDER",
        "args": {"order_id": _ORDER_ID, "quantity": 5, "limit_price": "1496.00"},
    },
    "cancel": {"op": "CANCEL_ORDER", "args": {"order_id": _ORDER_ID}},
}


def sir_schema(reference: str = "#/$defs/{model}") -> dict[str, Any]:
    schema = TypeAdapter(Sir).json_schema(ref_template=reference)
    place, modify = (schema["$defs"][name] for name in ("PlaceArgs", "ModifyArgs"))
    # Each branch is a whole object, because some decoders follow `anyOf` and ignore what stands beside it.
    place["anyOf"] = [_for_type(place, order_type, *needs) for order_type, needs in _PRICES_NEEDED.items()]
    modify["anyOf"] = [_requiring(modify, term) for term in ("quantity", "limit_price", "trigger_price")]
    return {"title": "Pehra SIR", **schema, "examples": list(EXAMPLES.values())}


def _for_type(place: dict[str, Any], order_type: str, *needed: str) -> dict[str, Any]:
    barred = {"limit_price", "trigger_price", *(["market_protection"] if "limit_price" in needed else [])} - {
        *needed
    }
    shape = _narrowed(
        place,
        order_type={"type": "string", "const": order_type},
        **{name: {"type": "null"} for name in sorted(barred)},
    )
    for name in needed:
        shape = _requiring(shape, name)
    return shape


def _narrowed(shape: dict[str, Any], **properties: object) -> dict[str, Any]:
    kept = {name: shape[name] for name in ("type", "additionalProperties", "required")}
    return kept | {"properties": shape["properties"] | properties}


def _requiring(shape: dict[str, Any], name: str) -> dict[str, Any]:
    kinds = [kind for kind in shape["properties"][name]["anyOf"] if kind != {"type": "null"}]
    return _narrowed(shape, **{name: {"anyOf": kinds}}) | {"required": [*shape["required"], name]}
