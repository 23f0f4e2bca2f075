# METADATA
# title: Stop and target discipline
# description: >-
#   For a client who has opted in, an order that declares a stop or a target declares both. Measured from the
#   order's price, each is on its proper side, the stop is 0.5% to 12% away, and the reward is at least 1.5
#   times the risk. Cancels and exits are exempt.
# custom:
#   code: DISCIPLINE_BREACHED
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Limit `discipline`
#   unit: money
#   needs: [order.side, order.price, limits.discipline]
#   message: The target {observed} offers less than 1.5 times the {risk:money} risked on each unit.
#   remedy: Move the target further away or the stop closer, or skip the trade.
#   cases:
#     incomplete:
#       message: The order declares only one of a stop and a target.
#       remedy: Declare both `stop_loss` and `target`.
#     stop_side:
#       message: The stop {observed} is not on the losing side of the price {limit} for a {order.side}.
#       remedy: Put the stop below the price for a buy, and above it for a sell.
#     target_side:
#       message: The target {observed} is not on the winning side of the price {limit} for a {order.side}.
#       remedy: Put the target above the price for a buy, and below it for a sell.
#     stop_distance:
#       message: The stop {observed} is not 0.5% to 12% away from the price {order.price:money}.
#       remedy: Move the stop into that range.
package pehra.controls.discipline

import data.pehra.figure
import data.pehra.request

_bps_in_whole := 10000

_nearest_bps := 50

_furthest_bps := 1200

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "not_applicable" if {
	input.limits.discipline == false
} else := "not_applicable" if {
	input.limits.discipline == true
	input.order.stop_loss == null
	input.order.target == null
} else := "pass" if {
	input.limits.discipline == true
	_stop_in_range
	_reward * 2 >= _risk * 3
}

evidence := {"case": "incomplete"} if {
	input.limits.discipline == true
	null in {input.order.stop_loss, input.order.target}
} else := {"case": "stop_side", "observed": input.order.stop_loss, "limit": input.order.price} if {
	_risk <= 0
} else := {"case": "target_side", "observed": input.order.target, "limit": input.order.price} if {
	_reward <= 0
} else := {"observed": input.order.target, "risk": _risk} if {
	_stop_in_range
	_reward * 2 < _risk * 3
} else := {"case": "stop_distance", "observed": input.order.stop_loss} if {
	is_number(_risk)
	not _stop_in_range
}

_stop_in_range if {
	_risk * _bps_in_whole >= input.order.price * _nearest_bps
	_risk * _bps_in_whole <= input.order.price * _furthest_bps
}

_risk := _gain(input.order.stop_loss, input.order.price)

_reward := _gain(input.order.price, input.order.target)

# What one unit on the order's side makes as the price moves from `start` to `end`.
_gain(start, end) := (end - start) * direction if {
	figure.is_positive(start)
	figure.is_positive(end)
	direction := {"BUY": 1, "SELL": -1}[input.order.side]
}
