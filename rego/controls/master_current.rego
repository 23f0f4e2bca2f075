# METADATA
# title: Instrument master current
# description: The data that gives the instrument's lot and tick is in date. Cancels and exits are exempt.
# custom:
#   code: INSTRUMENT_MASTER_STALE
#   http_status: 403
#   citation: Pehra's own rule
#   confidence: design
#   setting: The instrument master
#   unit: text
#   needs: [instrument.listed]
#   message: The instrument master that defines {observed} is out of date.
#   remedy: Ask the operator to load a current instrument master. Exits still pass.
package pehra.controls.master_current

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.instrument.listed == true
}

evidence := {"observed": input.order.symbol} if input.instrument.listed == false
