# METADATA
# title: Order value cap
# description: >-
#   Quantity times worst price is within the cap for one order. Cancels, exits and modifies that do not
#   raise the value are exempt.
# custom:
#   code: ORDER_VALUE_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 3 (order value)
#   confidence: corroborated
#   nse_checks: [3]
#   setting: Limit `order_value`
#   unit: money
#   needs: [order.value, limits.order_value]
#   message: >-
#     The order for {order.quantity} {order.symbol} is worth {observed}, above the cap of {limit} for one
#     order.
#   remedy: Check the quantity and price, and reduce the order to fit the cap.
package pehra.controls.order_cap

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.order.value, input.limits.order_value)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.order.value, input.target.value)
}

evidence := {"observed": input.order.value, "limit": input.limits.order_value}
