# METADATA
# title: Order known
# description: A modify or cancel names one of the client's own orders.
# custom:
#   code: ORDER_NOT_FOUND
#   http_status: 403
#   citation: Pehra's own rule
#   confidence: design
#   setting: none
#   unit: text
#   needs: [target.state]
#   message: This client has no order with that order_id.
#   remedy: Use the `order_id` that Pehra returned when the order was placed.
package pehra.controls.order_known

import data.pehra.request

outcome := "not_applicable" if {
	request.is_place
} else := "pass" if {
	is_string(input.target.state)
}

evidence := {} if input.target == null
