# METADATA
# title: Instrument permitted
# description: The firm permits new positions in the instrument. Cancels and exits are exempt.
# custom:
#   code: INSTRUMENT_NOT_PERMITTED
#   http_status: 403
#   citation: Broker policy
#   confidence: design
#   setting: The instrument's `permitted` flag
#   unit: text
#   needs: [order.symbol, instrument.permitted]
#   message: New positions in {observed} are not permitted.
#   remedy: Choose another instrument. An existing position can still be closed.
package pehra.controls.instrument_permitted

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "pass" if {
	input.instrument.permitted == true
}

evidence := {"observed": input.order.symbol} if input.instrument.permitted == false
