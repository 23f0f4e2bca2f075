# METADATA
# title: No IOC in commodities
# description: A commodity order is not immediate-or-cancel. Cancels are exempt.
# custom:
#   code: IOC_IN_COMMODITY
#   http_status: 403
#   citation: NSE's retail algo FAQ of 3 November 2025, question 11
#   confidence: corroborated
#   setting: none
#   unit: text
#   needs: [order.validity, instrument.segment]
#   message: An algo may not send an IOC order in a commodity such as {observed}.
#   remedy: Use DAY validity, and cancel what does not fill.
package pehra.controls.commodity_ioc

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	is_string(input.order.validity)
	input.order.validity != "IOC"
} else := "pass" if {
	input.order.validity == "IOC"
	input.instrument.segment in {"equity", "derivatives", "currency"}
}

evidence := {"observed": input.order.symbol} if {
	input.order.validity == "IOC"
	input.instrument.segment == "commodity"
}
