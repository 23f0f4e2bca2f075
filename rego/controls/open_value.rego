# METADATA
# title: Open order value
# description: >-
#   The client's unexecuted orders, with this one, stay within a cap on their total value. Cancels, exits and
#   modifies that do not raise the figure are exempt.
# custom:
#   code: OPEN_ORDER_VALUE_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 6 (cumulative open order value)
#   confidence: corroborated
#   nse_checks: [6]
#   setting: Limit `open_order_value`
#   unit: money
#   needs: [book.open_value_after, limits.open_order_value]
#   message: The order would take the value of open orders to {observed}, above the limit of {limit}.
#   remedy: Reduce the order, or cancel working orders first.
package pehra.controls.open_value

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.book.open_value_after, input.limits.open_order_value)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.book.open_value_after, input.book.open_value)
}

evidence := {"observed": input.book.open_value_after, "limit": input.limits.open_order_value}
