# METADATA
# title: Turnover limit
# description: >-
#   The day's filled and open value, both sides together, stays within the client's limit. Cancels, exits and
#   modifies that do not raise the figure are exempt.
# custom:
#   code: TURNOVER_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 14 (turnover limit)
#   confidence: corroborated
#   nse_checks: [14]
#   setting: Limit `turnover`
#   unit: money
#   needs: [book.turnover_after, limits.turnover]
#   message: The order would take today's turnover to {observed}, above the limit of {limit}.
#   remedy: Reduce the order, cancel working orders or wait for the next trading day.
package pehra.controls.turnover

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.book.turnover_after, input.limits.turnover)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.book.turnover_after, input.book.turnover)
}

evidence := {"observed": input.book.turnover_after, "limit": input.limits.turnover}
