# METADATA
# title: No SL-M on options
# description: An order in an option is not a stop-loss market order, even with protection. Cancels are exempt.
# custom:
#   code: STOP_MARKET_ON_OPTION
#   http_status: 403
#   citation: NSE/FAOP/49677
#   confidence: secondary
#   setting: none
#   unit: text
#   needs: [order.asked_type, instrument.kind]
#   message: The exchange takes no SL-M orders in options such as {observed}.
#   remedy: Send an SL order, with a trigger and a limit price.
package pehra.controls.option_stop

import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel
} else := "pass" if {
	input.order.asked_type in {"LIMIT", "SL", "MARKET"}
} else := "pass" if {
	input.order.asked_type == "SL-M"
	input.instrument.kind in {"equity", "future"}
}

evidence := {"observed": input.order.symbol} if {
	input.order.asked_type == "SL-M"
	request.is_option
}
