# METADATA
# title: No buys in late GSM stages
# description: >-
#   A share is bought only if a current list shows it below stage 2 of graded surveillance (GSM). Cancels and
#   exits are exempt.
# custom:
#   code: GSM_BUY_NOT_ALLOWED
#   http_status: 403
#   citation: >-
#     Brokers' practice: from stage 2 the exchange asks the buyer for a deposit
#   confidence: secondary
#   setting: The security list
#   unit: count
#   needs: [order.side, surveillance.current]
#   message: >-
#     {order.symbol} is in stage {observed} of graded surveillance (GSM), and new buys stop after stage
#     {limit}.
#   remedy: Choose another instrument. A holding can still be sold.
#   cases:
#     stale:
#       message: The security list is missing or out of date, so no share can be shown to be open to new buys.
#       remedy: Ask the operator to load the current security list. Exits still pass.
package pehra.controls.gsm_buy

import data.pehra.request

_last_open_stage := 1

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "not_applicable" if {
	request.is_derivative
} else := "pass" if {
	input.order.side == "SELL"
} else := "pass" if {
	input.surveillance.current == true
	input.surveillance.gsm_stage in {null, 0, _last_open_stage}
}

evidence := {"case": "stale"} if {
	input.surveillance.current == false
} else := {"observed": input.surveillance.gsm_stage, "limit": _last_open_stage}
