# METADATA
# title: No intraday under surveillance
# description: >-
#   A share takes MIS orders only if current lists show it on the exchange's security list and outside
#   trade-for-trade, ASM and every GSM stage from 1. Cancels and exits are exempt.
# custom:
#   code: INTRADAY_NOT_ALLOWED
#   http_status: 403
#   citation: NSE/SURV/75872 for trade-for-trade; brokers' practice for ASM and GSM
#   confidence: secondary
#   setting: The security list and the ASM list
#   unit: text
#   needs: [order.product, surveillance.current, surveillance.on_list, surveillance.trade_for_trade,
#     surveillance.asm, surveillance.asm_current]
#   message: >-
#     {observed} settles trade for trade, so it cannot be traded intraday.
#   remedy: Trade it for delivery, with product CNC.
#   cases:
#     stale:
#       message: >-
#         The surveillance lists are missing or out of date, so no share can be shown to allow intraday
#         orders.
#       remedy: Ask the operator to load the current security and ASM lists. Exits still pass.
#     unlisted:
#       message: >-
#         {observed} is not on the exchange's security list, so it cannot be shown to allow intraday orders.
#     asm:
#       message: >-
#         {observed} is under additional surveillance (ASM), so it cannot be traded intraday.
#     gsm:
#       message: >-
#         {observed} is in stage {surveillance.gsm_stage} of graded surveillance (GSM), so it cannot be traded
#         intraday.
package pehra.controls.intraday_allowed

import data.pehra.figure
import data.pehra.request

outcome := "not_applicable" if {
	request.is_cancel_or_exit
} else := "not_applicable" if {
	request.is_derivative
} else := "pass" if {
	input.order.product in {"CNC", "NRML"}
} else := "pass" if {
	input.surveillance.current == true
	input.surveillance.asm_current == true
	input.surveillance.on_list == true
	input.surveillance.trade_for_trade == false
	input.surveillance.asm == false
	input.surveillance.gsm_stage in {null, 0}
}

evidence := {"case": "stale"} if {
	false in {input.surveillance.current, input.surveillance.asm_current}
} else := {"case": "unlisted", "observed": input.order.symbol} if {
	input.surveillance.on_list == false
} else := {"observed": input.order.symbol} if {
	input.surveillance.trade_for_trade == true
} else := {"case": "asm", "observed": input.order.symbol} if {
	input.surveillance.asm == true
} else := {"case": "gsm", "observed": input.order.symbol} if {
	figure.is_positive(input.surveillance.gsm_stage)
}
