# METADATA
# title: What the broker takes
# description: >-
#   The account's broker can be asked for exactly this order: it serves the exchange, product and validity, lists
#   the instrument, takes after-market orders if this is one, can carry a registered algo's ID or name, and allows
#   one more modify. An ordinary order is not sent if the broker might queue it for the next session, unless it
#   sells shares that are held. Cancels are exempt.
# custom:
#   code: BROKER_UNSUPPORTED
#   http_status: 403
#   citation: Each broker's API documentation; NSE/INVG/67858 G, for the algo's ID on every order
#   confidence: secondary
#   setting: The account's broker
#   unit: text
#   needs: [broker.exchange, broker.product, broker.validity, broker.lists, broker.may_queue, broker.modifies]
#   message: The account's broker, {broker.name}, takes no orders on {observed} through its API.
#   remedy: Change the order to one that this broker takes, or use an account at another broker.
#   cases:
#     product:
#       message: The account's broker, {broker.name}, does not take the product {observed}.
#     validity:
#       message: The account's broker, {broker.name}, does not take {observed} validity on {order.exchange}.
#       remedy: Use DAY validity, and cancel what does not fill.
#     unlisted:
#       message: The instrument master of {broker.name} has no single contract that is {observed}.
#       remedy: Check the symbol. If it is right, ask the operator to see that this broker's master is loaded.
#     after_market:
#       message: The account's broker, {broker.name}, takes no after-market orders through its API.
#       remedy: Send an ordinary order during a trading session.
#     queued:
#       message: At this hour {broker.name} might queue the order for the next session, which was not asked for.
#       remedy: Send it during ordinary trading, or as an after-market order once that window opens.
#     algo:
#       message: The account's broker, {broker.name}, has no way to carry the registered algo ID {observed}.
#       remedy: Leave `algo_id` out to use the exchange's generic ID.
#     algo_name:
#       message: The account's broker, {broker.name}, knows an algo by its name, and {observed} has none.
#       remedy: Ask risk staff to add the name that the broker approved, with `pehra algos set --name`.
#     modifies:
#       unit: count
#       message: The order has been modified {observed} times, and {broker.name} allows {limit}.
#       remedy: Cancel the order and place a new one.
package pehra.controls.broker_able

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.broker.exchange == true
	input.broker.product == true
	input.broker.validity == true
	input.broker.lists == true
	_arrives_as_vetted
	_carries_algo
	_may_change
}

evidence := {"observed": input.order.exchange} if {
	input.broker.exchange == false
} else := {"case": "product", "observed": input.order.product} if {
	input.broker.product == false
} else := {"case": "validity", "observed": input.order.validity} if {
	input.broker.validity == false
} else := {"case": "unlisted", "observed": input.order.symbol} if {
	input.broker.lists == false
} else := {"case": "after_market"} if {
	input.order.after_market == true
	input.broker.after_market == false
} else := {"case": "queued"} if {
	not _arrives_as_vetted
	input.broker.may_queue == true
} else := {"case": "algo", "observed": input.algo.id} if {
	not _carries_algo
	input.broker.algo_field == "none"
} else := {"case": "algo_name", "observed": input.algo.id} if {
	not _carries_algo
	input.broker.algo_field == "name"
} else := {"case": "modifies", "observed": input.target.modifies, "limit": input.broker.modifies} if {
	not _may_change
}

_arrives_as_vetted if {
	input.order.after_market == true
	input.broker.after_market == true
} else if {
	input.order.after_market == false
	input.broker.may_queue == false
} else if {
	input.order.after_market == false
	request.is_modify
} else if {
	# If it is queued, Pehra cancels it. Should that fail, the broker still sells no more than is held,
	# whereas any other exit would open a position if a stop or a GTT got there first.
	input.order.after_market == false
	request.is_exit
	input.order.product == "CNC"
	input.order.side == "SELL"
}

# A broker with no field for it adds the generic ID itself.
_carries_algo if {
	input.broker.algo_field == "id"
} else if {
	is_string(input.algo.id)
	input.algo.id == input.algo.generic_id
} else if {
	input.broker.algo_field == "name"
	input.algo.entry.named == true
}

# A limit of zero is none.
_may_change if {
	request.is_place
} else if {
	input.broker.modifies == 0
} else if {
	figure.is_below(input.target.modifies, input.broker.modifies)
}
