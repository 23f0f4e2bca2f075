# METADATA
# title: Order open
# description: >-
#   Only an order that is working at the broker can be changed, and a modify's new total must exceed what
#   has filled.
# custom:
#   code: ORDER_NOT_OPEN
#   http_status: 403
#   citation: Pehra's own rule
#   confidence: design
#   setting: none
#   unit: text
#   needs: [target.state, target.filled, order.quantity]
#   message: The order's state is {observed}, so it can no longer be changed.
#   remedy: Read the order's state. Only a working order can be modified or cancelled.
#   cases:
#     unconfirmed:
#       message: The broker has not yet confirmed the order (its state is {observed}).
#       remedy: Follow the order until the broker confirms it, then send the change again.
#     filled:
#       unit: count
#       message: The new total of {observed} is not above the {limit} already filled.
#       remedy: Give the new total, filled part included, or cancel the order to drop the rest.
package pehra.controls.order_open

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_place
} else := "pass" if {
	request.is_cancel
	_working
} else := "pass" if {
	_working
	figure.is_whole(input.target.filled)
	figure.is_whole(input.order.quantity)
	input.order.quantity > input.target.filled
}

evidence := {"case": "filled", "observed": input.order.quantity, "limit": input.target.filled} if {
	_working
} else := {"case": "unconfirmed", "observed": input.target.state} if {
	input.target.state in {"pending", "unknown", "working"}
} else := {"observed": input.target.state, "limit": "working"}

_working if {
	input.target.state == "working"
	input.target.at_broker == true
}
