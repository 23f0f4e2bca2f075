# METADATA
# title: Contract not expired
# description: >-
#   A derivative trades up to and including its expiry day. Cancels are exempt, and so is an exit if the date
#   is unknown.
# custom:
#   code: CONTRACT_EXPIRED
#   http_status: 403
#   citation: Exchange contract specifications
#   confidence: design
#   setting: The instrument master
#   unit: text
#   needs: [instrument.days_to_expiry]
#   message: The contract {observed} has expired.
#   remedy: Use a contract with a later expiry.
package pehra.controls.not_expired

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "not_applicable" if {
	request.is_equity
} else := "pass" if {
	figure.is_whole(input.instrument.days_to_expiry)
} else := "pass" if {
	request.is_exit
	input.instrument.days_to_expiry == null
}

evidence := {"observed": input.order.symbol} if is_number(input.instrument.days_to_expiry)
