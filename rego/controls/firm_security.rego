# METADATA
# title: Firm-wide security limit
# description: >-
#   The exposure of all clients together in one underlying stays within the firm's limit. Cancels, exits and
#   modifies that do not raise the figure are exempt.
# custom:
#   code: FIRM_SECURITY_LIMIT_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 15 (security-wise limit); the firm-wide total is Pehra's own
#   confidence: design
#   nse_checks: [15]
#   setting: Limit `firm_security_value`
#   unit: money
#   needs: [firm.security_after, limits.firm_security_value]
#   message: The order would take the firm's exposure in {instrument.underlying} above its limit.
#   remedy: Reduce the order, or ask risk staff. All clients share this limit.
package pehra.controls.firm_security

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.firm.security_after, input.limits.firm_security_value)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.firm.security_after, input.firm.security)
}

# The figures would tell one client what the others hold. Staff find them in the recorded input.
evidence := {} if {
	figure.is_whole(input.firm.security_after)
	figure.is_whole(input.limits.firm_security_value)
}
