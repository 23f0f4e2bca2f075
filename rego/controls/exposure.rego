# METADATA
# title: Exposure limit
# description: >-
#   Filled, working and unknown orders, with this one, stay within the client's exposure limit. Cancels,
#   exits and modifies that do not raise exposure are exempt.
# custom:
#   code: EXPOSURE_EXCEEDED
#   http_status: 403
#   citation: NSE/INVG/69255 para 11.1, check 13 (exposure limit)
#   confidence: corroborated
#   nse_checks: [13]
#   setting: Limit `exposure`
#   unit: money
#   needs: [book.exposure_after, limits.exposure]
#   message: The order would take exposure to {observed}, above the limit of {limit}.
#   remedy: Reduce the order, cancel working orders or close a position first.
package pehra.controls.exposure

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	figure.is_within(input.book.exposure_after, input.limits.exposure)
} else := "pass" if {
	request.is_modify
	figure.is_within(input.book.exposure_after, input.book.exposure)
}

evidence := {"observed": input.book.exposure_after, "limit": input.limits.exposure}
