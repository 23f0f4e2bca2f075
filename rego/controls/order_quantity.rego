# METADATA
# title: Order quantity cap
# description: >-
#   The quantity is within the cap for one order. Cancels, exits and modifies that do not raise the figure are
#   exempt.
# custom:
#   code: ORDER_QUANTITY_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 2 (quantity)
#   confidence: corroborated
#   nse_checks: [2]
#   setting: Limit `order_quantity`
#   unit: count
#   needs: [order.quantity, limits.order_quantity]
#   message: The quantity {observed} is above the cap of {limit} for one order.
#   remedy: Check the quantity, and reduce the order to fit the cap.
package pehra.controls.order_quantity

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.order.quantity, input.limits.order_quantity)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.order.quantity, input.target.quantity)
}

evidence := {"observed": input.order.quantity, "limit": input.limits.order_quantity}
