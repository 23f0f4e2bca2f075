# METADATA
# title: Firm-wide exposure
# description: >-
#   The exposure of all clients together stays within the firm's limit. Cancels, exits and modifies that do
#   not raise the figure are exempt.
# custom:
#   code: FIRM_EXPOSURE_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 13 (exposure limit); the firm-wide total is Pehra's own
#   confidence: design
#   nse_checks: [13]
#   setting: Limit `firm_exposure`
#   unit: money
#   needs: [firm.exposure_after, limits.firm_exposure]
#   message: The order would take the firm's exposure above its limit.
#   remedy: Reduce the order, or ask risk staff. All clients share this limit.
package pehra.controls.firm_exposure

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.firm.exposure_after, input.limits.firm_exposure)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.firm.exposure_after, input.firm.exposure)
}

# The figures would tell one client what the others hold. Staff find them in the recorded input.
evidence := {} if {
	figure.is_whole(input.firm.exposure_after)
	figure.is_whole(input.limits.firm_exposure)
}
