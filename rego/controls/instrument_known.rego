# METADATA
# title: Instrument known
# description: The instrument is in the instrument master. Cancels are exempt.
# custom:
#   code: INSTRUMENT_UNKNOWN
#   http_status: 403
#   citation: Pehra's own rule
#   confidence: design
#   setting: The instrument master
#   unit: text
#   needs: [order.symbol, instrument.kind]
#   message: >-
#     {observed} is not a known instrument on {order.exchange}.
#   remedy: Use the exchange's exact trading symbol, on the exchange that lists it.
package pehra.controls.instrument_known

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.instrument.kind in {"equity", "future", "call", "put"}
}

evidence := {"observed": input.order.symbol} if input.instrument == null
