# METADATA
# title: The decision
# description: >-
#   Allows a request only if every required control positively passes or declares itself not applicable.
#   A control that is undefined, absent or says anything else has failed.
package pehra.main

import data.pehra.request

# METADATA
# description: Every control, in the order in which reasons are given.
required := [
	"kill_switch",
	"client_active",
	"broker_session",
	"order_known",
	"order_open",
	"order_settled",
	"instrument_known",
	"instrument_permitted",
	"segment_activated",
	"product_allowed",
	"market_open",
	"fresh_price",
	"price_collar",
	"tick_size",
	"lot_size",
	"stop_price",
	"order_cap",
	"exposure",
	"book_fresh",
	"book_agrees",
	"no_duplicate",
	"ban_list",
	"algo_id",
	"order_rate",
]

# METADATA
# description: The verdict. It accounts for every control, so that the gateway can check it for sense.
# entrypoint: true
decision := {
	"allow": (count(_passed) + count(_skipped)) == count(required),
	"passed": count(_passed),
	"skipped": _skipped,
	"failed": _failed,
}

_outcomes[name] := data.pehra.controls[name].outcome if {
	request.is_known
	some name in required
}

_passed := [name | some name, "pass" in _outcomes]

_skipped := [name | some name, "not_applicable" in _outcomes]

_failed := {} if {
	count(_passed) + count(_skipped) == count(required)
} else := {name: _evidence(name) |
	some name in required
	not _satisfied(name)
}

_satisfied(name) if _outcomes[name] in {"pass", "not_applicable"}

# Evidence only explains a failure. Null says that the facts were too incomplete even for that.
default _evidence(_) := null

_evidence(name) := data.pehra.controls[name].evidence if request.is_known
