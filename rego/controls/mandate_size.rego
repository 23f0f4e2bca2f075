# METADATA
# title: Mandate's order size
# description: >-
#   The order's value and quantity are within the key's caps. Cancels, exits and modifies that do not raise the
#   figure are exempt.
# custom:
#   code: MANDATE_ORDER_SIZE
#   http_status: 403
#   citation: Pehra's own rule; no circular asks for it
#   confidence: design
#   setting: Mandate `order_value`, `order_quantity`
#   unit: money
#   needs: [order.value, order.quantity, mandate.readable]
#   message: The order is worth {observed}, above this key's cap of {limit} for one order.
#   remedy: Reduce the order to {limit} or less. At this price the cap allows a quantity of {mandate.fits_value}.
#   cases:
#     quantity:
#       unit: count
#       message: The quantity {observed} is above this key's cap of {limit} for one order.
#       remedy: Set `quantity` to {limit} or less.
package pehra.controls.mandate_size

import data.pehra.figure
import data.pehra.mandate
import data.pehra.request

outcome := "not_applicable" if {
	mandate.sets_no_limit
} else := "pass" if {
	_value_fits
	_quantity_fits
}

evidence := {"case": "quantity", "observed": input.order.quantity, "limit": input.mandate.order_quantity} if {
	_value_fits
} else := {"observed": input.order.value, "limit": input.mandate.order_value}

_value_fits if {
	input.mandate.order_value == null
} else if {
	figure.is_within(input.order.value, input.mandate.order_value)
} else if {
	request.is_modify
	figure.is_within(input.order.value, input.target.value)
}

_quantity_fits if {
	input.mandate.order_quantity == null
} else if {
	figure.is_within(input.order.quantity, input.mandate.order_quantity)
} else if {
	request.is_modify
	figure.is_within(input.order.quantity, input.target.quantity)
}
