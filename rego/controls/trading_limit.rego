# METADATA
# title: Trading limit
# description: >-
#   The day's filled and open value on the order's side, buying or selling, stays within the client's limit.
#   Cancels, exits and modifies that do not raise the figure are exempt.
# custom:
#   code: TRADING_LIMIT_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 12 (trading limit). Measuring it per side is Pehra's reading
#   confidence: corroborated
#   nse_checks: [12]
#   setting: Limit `trading_value`
#   unit: money
#   needs: [book.side_value_after, limits.trading_value]
#   message: The order would take today's {order.side} value to {observed}, above the limit of {limit}.
#   remedy: Reduce the order, or cancel working orders on the same side.
package pehra.controls.trading_limit

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.book.side_value_after, input.limits.trading_value)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.book.side_value_after, input.book.side_value)
}

evidence := {"observed": input.book.side_value_after, "limit": input.limits.trading_value}
