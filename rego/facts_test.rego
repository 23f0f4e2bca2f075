# Inputs that every control allows. Each function merges a test's changes into one of them.
package pehra.facts_test

bare_cancel := {"op": "CANCEL_ORDER"}

bare_exit := {"op": "PLACE_ORDER", "order": {"exit": true}}

place(changes) := object.union(_place, changes)

modify(changes) := object.union(place({"op": "MODIFY_ORDER", "target": _target}), changes)

cancel(changes) := object.union(place({"op": "CANCEL_ORDER", "target": _target}), changes)

exit(changes) := object.union(place({"order": {"side": "SELL", "exit": true}}), changes)

future(changes) := object.union(place(_future), changes)

stop(side, price, trigger) := place({"order": {
	"order_type": "SL",
	"side": side,
	"price": price,
	"trigger_price": trigger,
}})

_future := {
	"order": {"exchange": "NFO", "symbol": "INFY27JANFUT"},
	"instrument": {"kind": "future", "segment": "derivatives"},
}

_target := {
	"state": "working", "at_broker": true, "filled": 0, "value": 10000000, "algo_id": "99999",
	"changes_in_flight": 0, "changes_unconfirmed": 0,
}

_place := {
	"op": "PLACE_ORDER",
	"client": {"status": "active", "segments": ["equity", "derivatives"], "broker_session": true},
	"order": {
		"exchange": "NSE", "symbol": "INFY", "side": "BUY", "product": "MIS", "order_type": "LIMIT",
		"quantity": 10, "price": 1000000, "trigger_price": 0, "value": 10000000,
		"exit": false, "square_off": false, "intended_duplicate": false,
	},
	"target": null,
	"instrument": {"kind": "equity", "segment": "equity", "permitted": true, "tick": 500, "lot": 1, "index": false},
	"market": {"now_ms": 1500, "opens_ms": 1000, "closes_ms": 2000},
	"quote": {"last": 1000000, "age_ms": 10, "exchange_age_ms": 100},
	"ban": {"list_current": true, "listed": false, "sole_position": false},
	"book": {
		"version": 1, "age_ms": 100, "mismatches": 0, "doubtful_twins": 0,
		"exposure": 0, "exposure_after": 10000000,
	},
	"rate": {"count": 0},
	"algo": {"id": "99999", "generic_id": "99999", "registered": ["A1"]},
	"kills": {"freeze": 0, "exits_only": 0, "ids": []},
	"limits": {
		"order_value": 50000000, "exposure": 100000000, "collar_bps": 500, "orders_per_second": 10,
		"quote_age_ms": 5000, "exchange_age_ms": 60000, "book_age_ms": 10000,
	},
}
