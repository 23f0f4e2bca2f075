# METADATA
# title: The decision
# description: >-
#   Allows a request only if every required control positively passes or declares itself not applicable.
#   The outcome `warn` is a pass with a warning. A control that is undefined, absent or says anything else
#   has failed. Only `human_approval` may say `hold`, and the request is held if nothing has failed.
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
	"modify_count",
	"instrument_known",
	"master_current",
	"instrument_permitted",
	"not_expired",
	"segment_activated",
	"product_allowed",
	"broker_able",
	"market_open",
	"after_market",
	"gtt",
	"intraday_cutoff",
	"market_order",
	"option_stop",
	"commodity_ioc",
	"fresh_price",
	"price_collar",
	"price_band",
	"price_protection",
	"tick_size",
	"lot_size",
	"freeze",
	"stop_price",
	"intraday_allowed",
	"gsm_buy",
	"delivery_sale",
	"self_trade",
	"order_quantity",
	"order_cap",
	"open_value",
	"exposure",
	"security_value",
	"trading_limit",
	"turnover",
	"position_limit",
	"firm_exposure",
	"firm_security",
	"margin",
	"book_fresh",
	"book_agrees",
	"no_duplicate",
	"ban_list",
	"value_at_risk",
	"shortfall",
	"sector",
	"vix",
	"discipline",
	"mandate_readable",
	"mandate_instrument",
	"mandate_product",
	"mandate_side",
	"mandate_hours",
	"mandate_size",
	"mandate_budget",
	"strategy_part",
	"human_approval",
	"algo_id",
	"order_rate",
	"broker_quota",
]

# METADATA
# description: The verdict. It accounts for every control, so that the gateway can check it for sense.
# entrypoint: true
decision := {
	"allow": _satisfied_count == count(required),
	"hold": _is_held,
	"held": _held,
	"passed": count(_passed) + count(_warned),
	"skipped": _skipped,
	"failed": _failed,
	"warned": _warned,
}

_said := [[name, data.pehra.controls[name].outcome] |
	request.is_known
	some name in required
]

_passed := [each[0] | some each in _said; each[1] == "pass"]

_skipped := [each[0] | some each in _said; each[1] == "not_applicable"]

# An object is slow to build in Wasm, and nothing below finds anything if every control has passed or stood aside.
_outcomes := {} if {
	count(_passed) + count(_skipped) == count(required)
} else := {each[0]: each[1] | some each in _said}

_warned[name] := _evidence(name) if some name, "warn" in _outcomes

default _held := {}

_held := {"human_approval": _evidence("human_approval")} if _outcomes.human_approval == "hold"

default _is_held := false

_is_held if {
	count(_held) == 1
	_satisfied_count + 1 == count(required)
}

_satisfied_count := (count(_passed) + count(_skipped)) + count(_warned)

_failed := {} if {
	_satisfied_count == count(required)
} else := {name: _evidence(name) |
	some name in required
	not _satisfied(name)
	not name in object.keys(_held)
}

_satisfied(name) if _outcomes[name] in {"pass", "warn", "not_applicable"}

# Evidence only explains a failure or a warning. Null says that the facts were too incomplete even for that.
default _evidence(_) := null

_evidence(name) := data.pehra.controls[name].evidence if request.is_known
