# METADATA
# title: Security-wise limit
# description: >-
#   The client's exposure in one underlying, shares and derivatives together, stays within its limit. Cancels,
#   exits and modifies that do not raise the figure are exempt.
# custom:
#   code: SECURITY_LIMIT_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 15 (security-wise limit)
#   confidence: corroborated
#   nse_checks: [15]
#   setting: Limit `security_value`
#   unit: money
#   needs: [book.security_after, limits.security_value]
#   message: The order would take exposure in {instrument.underlying} to {observed}, above the limit of {limit}.
#   remedy: Reduce the order, or first reduce orders and positions in the same underlying.
package pehra.controls.security_value

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.book.security_after, input.limits.security_value)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.book.security_after, input.book.security)
}

evidence := {"observed": input.book.security_after, "limit": input.limits.security_value}
